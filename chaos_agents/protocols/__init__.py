"""HTTP messages, and one neutral view of them for each wire format."""
