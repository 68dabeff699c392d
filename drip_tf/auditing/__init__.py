"""Fresh attackers, the leak that they find, and reports. Users call `drip_tf.audit`."""
