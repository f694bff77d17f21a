import unittest

from pegboard.testing import Host


class GreetTest(unittest.TestCase):
    def test_greets_by_name(self) -> None:
        self.assertEqual(Host().call("greet", name="world").text, "Hello, world!")
