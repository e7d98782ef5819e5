"""An ordinary MCP server with the sales figures: on stdio, or with --tls over HTTPS."""

import argparse
from pathlib import Path

import uvicorn
from mcp.server.mcpserver import MCPServer

FIGURES = {
    ("Alpha", "North America", "2023 Q4"): (1250, 13.6),
    ("Alpha", "South America", "2023 Q4"): (430, -7.5),
    ("Beta", "Europe", "2023 Q3"): (860, -4.4),
}

server = MCPServer("sales", log_level="WARNING")


@server.tool()
def query_sales(product: str, region: str, quarter: str) -> dict[str, object]:
    """Look up units sold and quarter-on-quarter growth, in percent. Write the quarter like 2023 Q2."""
    sales, growth = FIGURES[product, region, quarter]
    return {"product": product, "region": region, "quarter": quarter, "sales": sales, "growth": growth}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tls", type=Path, help="a folder with tls.crt and tls.key")
    parser.add_argument("--port", type=int, default=8443)
    parser.add_argument("--host", default="127.0.0.1")
    args = parser.parse_args()
    if args.tls:
        files = {"ssl_certfile": args.tls / "tls.crt", "ssl_keyfile": args.tls / "tls.key"}
        uvicorn.run(server.streamable_http_app(host=args.host), host=args.host, port=args.port, **files)
    else:
        server.run()
