"""The code step: a record becomes a code for the service's answer, and codes are mixed."""
