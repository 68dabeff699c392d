"""`python -m drip_tf` is the `drip` command."""

from drip_tf.cli import main

if __name__ == "__main__":
    main()
