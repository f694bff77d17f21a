//! Other MCP servers behind pegboard.
