"""What sanitizers and audits both speak of: secrets, labels, people, splits, features, the service."""
