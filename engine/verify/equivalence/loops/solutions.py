"""What is known of the unknown functions that describe loops, and terms rewritten with it.

A real run agrees with any functions that obey the recurrences in the rounds that it reaches. So a term that is proved
to do that may become a function's definition, for every round, after which its own recurrence is never used again. A
definition mentions only loops of the other side, loops of its own side that come earlier or lie around or within it,
and its own loop in no later round. So none rests on itself.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from ....deadline import check_time
from ....recursion import recursive
from ....semantics.symbolic import INPUT, Sym, subterms
from ..cuts import with_operands
from ..ranges import WORDS
from ..symbolic_values import Unproved, Values
from .recurrences import Course, Recurrence, Run

MOST_UNFOLDED = 16
"""How many rounds apart two values of a variable may be, for one to be written in terms of the other."""
WORD_SIZED = frozenset({"u32", "i32", "f32"})
_MOST_WORK = 400_000
"""How many terms one proof may rewrite."""

Later = Mapping[tuple[Run, Sym], Sym]
"""For some rounds that are not round 0: the one before."""


class TooHard(Unproved):
    """A limit on the whole proof has been reached, so no other guess is worth a try."""


class Solutions:
    def __init__(self, values: Values, courses: Sequence[Course]) -> None:
        self.values = values
        self.recurrences = {one.head.payload: one for course in courses for one in course.recurrences}
        self.lasts = {course.last.payload: course for course in courses}
        self.definitions: dict[str, tuple[Sym, Sym]] = {}
        """By label: the function of some variables, and what it is."""
        self._normal: dict[Sym, Sym] = {}
        self._work = 0

    def add(self, one: Recurrence) -> None:
        one.course.recurrences.append(one)
        self.recurrences[one.head.payload] = one

    def define(self, unknown: Sym, term: Sym) -> None:
        self.restore(self.definitions | {unknown.payload: (unknown, term)})

    def restore(self, definitions: dict[str, tuple[Sym, Sym]]) -> None:
        self.definitions, self._normal = definitions, {}

    def unsolved(self, course: Course) -> list[Recurrence]:
        return [one for one in course.recurrences if one.head.payload not in self.definitions]

    def work(self, course: Course) -> list[Sym]:
        """What a round works out, but for what is solved."""
        family = course.family
        terms = [term for member in family for one in self.unsolved(member) for term in (one.first, one.after)]
        return [self.normal(term) for term in (*terms, *(member.goes_on for member in family))]

    def recurrence_of(self, term: Sym) -> Recurrence | None:
        return self.recurrences.get(term.payload) if term.name == INPUT else None

    def course_of(self, term: Sym) -> Course | None:
        """The loop of which the term is the last round."""
        return self.lasts.get(term.payload) if term.name == INPUT else None

    def rounds_in(self, term: Sym) -> Iterator[tuple[Run, Sym]]:
        """If the term is an unknown of some loop: the rounds that it is a function of, from the outermost."""
        one, course = self.recurrence_of(term), self.course_of(term)
        for depth, member in enumerate(one.course.nest if one else course.nest[:-1] if course else ()):
            yield Run(member, term.args[:depth]), term.args[depth]

    def depends_on_rounds(self, term: Sym, course: Course) -> bool:
        return course.round in subterms([term])

    def is_of_counters(self, term: Sym, course: Course) -> bool:
        """Whether nothing in it changes from round to round but the round's number."""
        inputs = [part for part in subterms([term]) if part.name == INPUT and part is not course.round]
        return course.round not in subterms(inputs)

    def unknowns_of(self, term: Sym, course: Course) -> list[Sym]:
        """Where it mentions a variable of the loop, or anything unsolved of a loop within."""
        family = course.family
        return [
            part
            for part in subterms([term])
            if (one.course if (one := self.recurrence_of(part)) else self.course_of(part)) in family
        ]

    def at(self, term: Sym, variables: Iterable[Sym], args: Iterable[Sym]) -> Sym:
        return self.normal(self.values.substitute(term, dict(zip(variables, args, strict=True))))

    def in_round(self, term: Sym, course: Course, number: Sym) -> Sym:
        return self.at(term, [course.round], [number])

    def following(self, term: Sym, course: Course) -> Sym:
        """The term in the next round."""
        return self.in_round(term, course, self.values.plus(course.round, 1))

    def as_kind(self, term: Sym, kind: str) -> Sym:
        """The same bits. Unless the term has that kind, both are among `WORD_SIZED`."""
        values = self.values
        if term.kind == kind:
            return term
        bits = values.apply("to_bits", "f32", (term,)) if term.kind == "f32" else values.unsigned(term)
        return (
            values.apply("from_bits", kind, (bits,))
            if kind == "f32"
            else bits
            if kind == "u32"
            else values.apply("to_i32", "u32", (bits,))
        )

    def unfolded(self, value: Sym, previous: Sym) -> Sym:
        """A variable's value, by its recurrence, given that `previous` is the round before and does not wrap."""
        one = self.recurrences[value.payload]
        args = dict(zip(one.head.args, value.args, strict=True)) | {one.course.round: previous}
        return self.values.substitute(one.after, args)

    def normal(self, term: Sym) -> Sym:
        """Without the functions that have a definition, or are taken in one of the first rounds."""
        return self._rewritten(term, self._normal, {}, {})

    def in_case(self, terms: Iterable[Sym], known: Mapping[Sym, Sym], later: Later) -> list[Sym]:
        """`known` has the value of some terms, and `later` the rounds that are to be unfolded."""
        done: dict[Sym, Sym] = {}
        return [self._rewritten(term, done, known, later) for term in terms]

    @recursive
    def _rewritten(self, term: Sym, done: dict[Sym, Sym], known: Mapping[Sym, Sym], later: Later) -> Sym:
        if term in done:
            return done[term]
        self._work += 1
        check_time()
        if self._work > _MOST_WORK:
            raise TooHard("the loops are too large")

        def again(part: Sym) -> Sym:
            return self._rewritten(part, done, known, later)

        values = self.values
        if term in known:
            result = known[term]
        elif term.name == "select":
            test = again(term.args[0])
            arms = term.args[1:] if not test.is_constant else (term.args[1 if test.payload else 2],) * 2
            result = values.merge(test, *map(again, arms))
        else:
            args = tuple([again(arg) for arg in term.args])
            result = term if args == term.args else with_operands(values, term, args)
            if result.name == INPUT and (meaning := self._meaning(result, later)) is not None:
                result = again(meaning)
            elif result.name == "eq" and result.domain in WORDS:
                gap = values.u32.sub(*map(values.unsigned, result.args))
                result = values.constant("bool", gap.payload == 0) if gap.is_constant else result
        done[term] = known.get(result, result)
        return done[term]

    def _meaning(self, term: Sym, later: Later) -> Sym | None:
        if found := self.definitions.get(term.payload):
            return self.values.substitute(found[1], dict(zip(found[0].args, term.args, strict=True)))
        if not (one := self.recurrences.get(term.payload)):
            return None
        rounds = term.args[: len(one.course.rounds)]
        if not (rounds[-1].is_constant and rounds[-1].payload <= MOST_UNFOLDED):
            previous = later.get((Run(one.course, rounds[:-1]), rounds[-1]))
            return None if previous is None else self.unfolded(term, previous)
        if rounds[-1].payload:
            return self.unfolded(term, self.values.plus(rounds[-1], -1))
        return self.values.substitute(one.first, dict(zip(one.head.args, term.args, strict=True)))
