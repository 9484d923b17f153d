"""Write, describe, load and publish the shards."""
