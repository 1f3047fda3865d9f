"""The command line: each verb parses its options, calls `Library` and shows the result."""
