"""Turning a loop that calls a function into one that is asked and told."""

import queue
import threading
import weakref
from collections.abc import Callable
from typing import Generic, TypeVar

Question = TypeVar("Question")
Answer = TypeVar("Answer")


class Mailbox(Generic[Question, Answer]):
    """Holds a loop in a thread, so that it can wait in the middle of a call.

    The loop calls `request` where it would call its function. Its owner gets that question from
    `ask`, and gives the answer to `tell`. Each waits while the other runs, so all happens in the
    same order as without a thread.
    """

    def __init__(self) -> None:
        self._questions: queue.SimpleQueue[Question | BaseException | None] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[Answer | None] = queue.SimpleQueue()
        self._open_question: Question | None = None
        self._is_running = False
        self._is_closed = False

    # For the loop.

    def request(self, question: Question) -> Answer | None:
        """Wait for the answer to a question. None means that the loop must end."""
        if self._is_closed:
            return None
        self._questions.put(question)
        answer = self._answers.get()
        self._is_closed = answer is None
        return answer

    # For its owner.

    def start(self, loop: Callable[[], object], owner: object) -> None:
        """Start the loop. It must not refer to `owner`, as it ends when that is dropped."""
        self._is_running = True
        self._hang_up = weakref.finalize(owner, self._answers.put, None)
        self._hang_up.atexit = False
        self._thread = threading.Thread(target=self._run, args=[loop], name="mailbox", daemon=True)
        self._thread.start()

    def ask(self) -> Question | None:
        """Return the loop's open question, or None if it has ended. Its error is raised here.

        An interrupt only puts this off: the next call goes on waiting.
        """
        if self._is_running:
            message = self._questions.get()
            self._is_running = False
            if isinstance(message, BaseException):
                raise message
            self._open_question = message
        return self._open_question

    def tell(self, answer: Answer) -> None:
        """Answer the question that `ask` gave, and let the loop go on."""
        self._open_question = None
        self._is_running = True
        self._answers.put(answer)

    def close(self) -> None:
        """Give no more answers, and wait for the loop to end."""
        self._hang_up()
        self._thread.join()

    def _run(self, loop: Callable[[], object]) -> None:
        try:
            loop()
        except BaseException as error:
            self._questions.put(error)
        else:
            self._questions.put(None)
