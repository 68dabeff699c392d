"""The blend: a code for the service's answer, and what else a vector holds, under noise."""
