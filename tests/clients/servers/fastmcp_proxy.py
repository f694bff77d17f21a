"""FastMCP's proxy, the benchmark's peer. Its argument is one server's entry, as JSON."""

import json
import sys

from fastmcp.server import create_proxy

config = {"mcpServers": {"only": json.loads(sys.argv[1])}}
create_proxy(config).run(show_banner=False, log_level="ERROR")
