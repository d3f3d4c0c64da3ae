"""Asks GitHub about a hundred repositories in one request."""

from base64 import b64decode
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar, cast

from mirrorbot.errors import MirrorbotError, RateLimited
from mirrorbot.forges.api import NoAnswer, goes_on_after
from mirrorbot.forges.github.app.installations import Installation
from mirrorbot.forges.github.app.questions import (
    About,
    Answer,
    File,
    Question,
    repository_selection,
)
from mirrorbot.forges.reply import Json
from mirrorbot.settings.files import LARGEST_FILE

# With rules on many branches, fewer repositories fit.
_QUESTIONS_PER_REQUEST = 1500

Item = TypeVar("Item")
Result = TypeVar("Result")
_Batch = list[tuple[str, list[Question[Any]]]]


class Unanswered(Exception):
    def __init__(self, questions: Sequence[Question[Any]]) -> None:
        self.questions = questions


class Inquiry:
    """Batches questions. It remembers answers, so it shows one moment: make one for each pass."""

    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._answers: dict[Question[Any], object] = {}
        self._blobs: dict[str, bytes] = {}
        self._batch_size = installation.batch_size

    def gather(
        self, items: Sequence[Item], work: Callable[[Item], Result]
    ) -> list[Result | MirrorbotError]:
        """Runs `work` on each item, and again once what they all lacked has been asked for."""
        done: dict[int, Result | MirrorbotError] = {}
        while len(done) < len(items):
            lacking: list[Question[Any]] = []
            for index in [index for index in range(len(items)) if index not in done]:
                try:
                    done[index] = work(items[index])
                except Unanswered as unanswered:
                    lacking += unanswered.questions
                except MirrorbotError as error:
                    done[index] = error.with_traceback(None)
            self.ask(lacking)
        return [done[index] for index in range(len(items))]

    def need(self, *questions: Question[Any]) -> None:
        """Interrupt `work` until these are answered. Naming several at once saves it a round."""
        if lacking := [question for question in questions if question not in self._answers]:
            raise Unanswered(lacking)

    def __getitem__(self, question: Question[Answer]) -> Answer | None:
        """Give `work` an answer. GitHub's failure raises, so that it never passes for absence."""
        self.need(question)
        answer = self._answers[question]
        if isinstance(answer, MirrorbotError):
            raise answer
        return cast("Answer | None", answer)

    def content(self, repository: str, path: str) -> bytes | None:
        """Give `work` a file on the default branch."""
        blob = self[File(repository, path)]
        if blob is None or blob.content is not None:
            return blob and blob.content
        if blob.size > LARGEST_FILE:
            raise MirrorbotError(f"{repository}/{path} is over 1 MB, too large for a config.")
        if blob.id not in self._blobs:
            url = f"/repos/{repository}/git/blobs/{blob.id}"
            reply = self._installation.api.call("GET", url, subject=repository)
            self._blobs[blob.id] = b64decode(reply.data["content"])
        return self._blobs[blob.id]

    def ask(self, questions: Iterable[Question[Any]]) -> None:
        """Fetch the answers in batches. Raises if GitHub answers nothing at all."""
        by_repository: dict[str, dict[Question[Any], None]] = defaultdict(dict)
        for question in questions:
            if question not in self._answers:
                by_repository[question.repository][question] = None
        waiting: _Batch = [(name, list(asked)) for name, asked in by_repository.items()]
        while waiting:
            batch = self._next_batch(waiting)
            try:
                self._ask_at_once(batch)
            except NoAnswer:
                self._batch_size.note_failure(len(batch))
                if len(batch) == 1:
                    raise
            else:
                self._batch_size.note_success(len(batch))
                del waiting[: len(batch)]

    def _next_batch(self, waiting: _Batch) -> _Batch:
        size = self._batch_size.current
        # The few that a fleet shares, such as its upstream, are not worth a request of their own.
        batch = waiting[:] if len(waiting) <= size * 1.1 else waiting[:size]
        while len(batch) > 1 and sum(len(asked) for _, asked in batch) > _QUESTIONS_PER_REQUEST:
            batch.pop()
        return batch

    def _ask_at_once(self, batch: _Batch) -> None:
        selections = [
            repository_selection(
                f"r{row}", name, [q.selection(f"q{n}") for n, q in enumerate(asked)]
            )
            for row, (name, asked) in enumerate(batch)
        ]
        data, errors = self._post("query {\n" + "\n".join(selections) + "\n}")
        for row, (name, asked) in enumerate(batch):
            found = data.get(f"r{row}")
            problems = [each for each in errors.get(f"r{row}", []) if not _is_absence(each)]
            for number, question in enumerate(asked):
                # A refused field that cannot be null takes its whole repository with it.
                own = [p for p in problems if found is None or _is_about(p, number, question)]
                if own:
                    complaint = " ".join(str(own[0].get("message")).split()).rstrip(".")
                    message = f"GitHub would not say what {name} holds: {complaint}."
                    self._answers[question] = MirrorbotError(message)
                elif found is None:
                    self._answers[question] = None
                else:
                    part = found if isinstance(question, About) else found[f"q{number}"]
                    self._answers[question] = question.read(part)
                    for other, answer in question.implied(part).items():
                        self._answers.setdefault(other, answer)

    def _post(self, query: str) -> tuple[Json, dict[str, list[Json]]]:
        """Send a query. Returns the data, and the errors by the repository that each is about."""
        api, account = self._installation.api, self._installation.account
        reply = api.call("POST", api.graphql_url, {"query": query}, subject=account)
        # A query that runs out of time is sometimes answered with 200 and nothing else.
        body = reply.data or {}
        errors: dict[str, list[Json]] = defaultdict(list)
        for problem in body.get("errors") or ():
            if str(problem.get("type")).startswith("RATE_LIMIT"):
                retry_at = self._installation.budget.note_refusal(reply)
                raise RateLimited(
                    f"GitHub's rate limit for {account} is used up; {goes_on_after(retry_at)}.",
                    retry_at,
                )
            is_too_heavy = problem.get("type") == "RESOURCE_LIMITS_EXCEEDED"
            errors["" if is_too_heavy else (problem.get("path") or [""])[0]].append(problem)
        if not body.get("data") or "" in errors:
            raise NoAnswer(f"GitHub could not list the forks of {account}: {reply.complaint}.")
        return body["data"], errors


def _is_absence(problem: Json) -> bool:
    """Whether an error only says that a repository, or its parent, is missing or hidden."""
    kind, field = problem.get("type"), problem["path"][1:2]
    if field == ["parent"]:
        return kind in ("NOT_FOUND", "FORBIDDEN")
    return kind == "NOT_FOUND" and not field


def _is_about(problem: Json, number: int, question: Question[Any]) -> bool:
    """Whether an error belongs to this question. `About` alone asks for fields with no alias."""
    field = "".join(problem["path"][1:2])
    return field == f"q{number}" or (isinstance(question, About) and not field[1:].isdecimal())
