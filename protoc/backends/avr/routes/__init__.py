"""Which prototypes the search kernel tries, and in what order. None changes a result."""

from protoc.backends.avr.routes.ball_tree import BallTree
from protoc.backends.avr.routes.guesses import Guesses
from protoc.backends.avr.routes.route import Route
from protoc.program.ops import Search

# Of two candidates that cost the same, the earlier is chosen.
ROUTES = (Route(), Guesses(), BallTree())


def route_of(search: Search) -> Route:
    return next(route for route in reversed(ROUTES) if route.is_taken_by(search))
