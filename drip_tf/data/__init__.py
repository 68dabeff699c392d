"""What sanitizers and audits both speak of: secrets, people, splits, features, the service."""
