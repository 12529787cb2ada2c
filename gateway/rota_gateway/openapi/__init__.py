"""The OpenAPI document, derived from the descriptors and the comments of the protos."""
