"""A gRPC service that is served and called straight from its schema."""
