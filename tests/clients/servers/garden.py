"""A small FastMCP server. Usage: garden.py stdio|http|oauth

Over HTTP it prints its URL. With `oauth` it is also its own authorization server, which
approves every request at once.
"""

import asyncio
import socket
import sys

from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.server.auth.auth import ClientRegistrationOptions
from fastmcp.server.auth.providers import in_memory
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import JSONResponse

garden = FastMCP("garden")


class Plant(BaseModel):
    name: str
    height: float | None = None


class Bed(BaseModel):
    plants: list[Plant]
    label: str | None = None


@garden.tool
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


@garden.tool
def tallest(bed: Bed) -> Plant:
    """Finds the tallest plant in a bed."""
    if not bed.plants:
        raise ToolError("the bed is empty")
    return max(bed.plants, key=lambda plant: plant.height or 0)


@garden.tool
async def water(rows: int, context: Context) -> str:
    """Waters each row, and reports progress."""
    for row in range(1, rows + 1):
        await context.report_progress(row, rows)
        # This keeps a client from seeing the result in the same read as a notification.
        await asyncio.sleep(0.1)
    return "watered"


@garden.resource("garden://plants/{name}")
def care(name: str) -> str:
    return f"Keep the {name} moist."


@garden.prompt
def plan(season: str) -> str:
    """Plans a season."""
    return f"Plan the {season}."


def require_login(origin: str) -> None:
    provider = in_memory.InMemoryOAuthProvider(
        base_url=origin, client_registration_options=ClientRegistrationOptions(enabled=True)
    )
    garden.auth = provider

    @garden.custom_route("/tokens", methods=["GET", "DELETE"])
    async def tokens(request: Request) -> JSONResponse:
        """Lists the access tokens. DELETE ends them early, and leaves their refresh tokens."""
        if request.method == "DELETE":
            provider.access_tokens.clear()
        return JSONResponse(list(provider.access_tokens))

    @garden.custom_route("/lifetime/{seconds:int}", methods=["PUT"])
    async def lifetime(request: Request) -> JSONResponse:
        """Sets how long the access tokens that are issued from now on last."""
        in_memory.DEFAULT_ACCESS_TOKEN_EXPIRY_SECONDS = request.path_params["seconds"]
        return JSONResponse(None)


def main(mode: str) -> None:
    if mode == "stdio":
        garden.run(show_banner=False)
        return
    listener = socket.create_server(("127.0.0.1", 0))
    host, port = listener.getsockname()
    if mode == "oauth":
        require_login(f"http://{host}:{port}")
    print(f"http://{host}:{port}/mcp", flush=True)
    garden.run("http", show_banner=False, host=host, port=port, sockets=[listener])


if __name__ == "__main__":
    main(sys.argv[1])
