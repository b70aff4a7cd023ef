from typing import Any

from django.core.management.base import CommandParser

from crawlmgr.accounts import audit, tokens, users
from crawlmgr.accounts.models import Role, Token, User
from crawlmgr.console import commands
from crawlmgr.db import database
from crawlmgr.errors import Refused

BY = "create_token (command)"


class Command(commands.Command):
    help = "Create the user if needed, and print a new API token for `Authorization: Token ...`."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username", metavar="USERNAME")
        parser.add_argument("--role", choices=Role.values, help="the user's role; a new user is an admin by default")
        parser.add_argument("--name", default="", help="what the token is for")

    def handle(self, *args: Any, **options: Any) -> None:
        name = Token._meta.get_field("name").clean(options["name"], Token())
        with database.writing():
            _, secret = tokens.create(_user(options["username"], options["role"]), name, BY)
        self.stdout.write(secret)


def _user(username: str, role: str | None) -> User:
    username = User._meta.get_field("username").clean(User.normalize_username(username), User())
    user = User.objects.filter(username=username).first()
    if user is None:
        user = User.objects.create_user(username, role=role or Role.ADMIN)
        audit.log(BY, "added a user", users.describe(user))
    elif not user.is_active:
        raise Refused(f"{username} is inactive, so a token would not work")
    elif role and role != user.role:
        user.role = role
        user.save()
        audit.log(BY, "changed a user", users.describe(user))
    return user
