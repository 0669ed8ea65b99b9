"""Opening a database for a server, which leaves any upgrade to a process that ends."""

import pickle
import subprocess
import sys

from storage.database import AnyDatabase, open_database
from storage.errors import Outdated
from storage.location import Location


def open_to_serve(location: Location) -> AnyDatabase:
    try:
        return open_database(location, upgrades=False)
    except Outdated:
        # On standard input, since a URL can hold a password. If this fails, opening it here says why.
        subprocess.run([sys.executable, "-Pm", __name__], input=pickle.dumps(location), capture_output=True)
    return open_database(location)


if __name__ == "__main__":
    open_database(pickle.load(sys.stdin.buffer)).close()
