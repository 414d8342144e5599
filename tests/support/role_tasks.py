"""Runs a role's own task files in this process, for sweeps that could not afford ansible-playbook.

It knows only the keywords that esxi_gpu uses, and refuses any other, so that the role cannot leave it behind.
"""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Mapping
from functools import cache

import jinja2
import yaml
from ansible.plugins.filter import core, mathstuff

from ansible_collections.gpuops.vsphere.plugins.filter.role_logic import role_logic

KEYWORDS = {"name", "vars", "when", "loop", "loop_control", "register", "failed_when", "changed_when", "rescue"}

JINJA = jinja2.Environment(undefined=jinja2.StrictUndefined)
JINJA.filters.update(combine=core.combine, flatten=core.flatten, extract=core.extract, intersect=mathstuff.intersect)
JINJA.filters["unique"] = mathstuff.unique
JINJA.filters["gpuops.vsphere.role_logic"] = role_logic
JINJA.tests["truthy"] = bool
JINJA.tests["skipped"] = lambda result: result.get("skipped", False)


class TaskFailed(Exception):
    def __init__(self, result):
        super().__init__(result["msg"])
        self.result = result


@cache
def _load(path):
    return yaml.safe_load(path.read_text())


@cache
def _compiled(expression):
    return JINJA.from_string(f"{{% set answer = {expression} %}}")


class Scope(Mapping):
    """Renders a variable when it is read, as Ansible does. Facts are data, and beat the task's variables."""

    def __init__(self, facts, *templates):
        self.facts, self.templates = facts, ChainMap(*templates)

    def __getitem__(self, name):
        return self.facts[name] if name in self.facts else self.render(self.templates[name])

    def __contains__(self, name):
        return name in self.facts or name in self.templates

    def __iter__(self):
        return iter({*self.facts, *self.templates})

    def __len__(self):
        return len({*self.facts, *self.templates})

    def inner(self, templates=None, **data):
        return Scope(ChainMap(data, self.facts), templates or {}, self.templates)

    def evaluate(self, expression):
        return _compiled(expression).make_module(self, shared=True).answer

    def render(self, value):
        if isinstance(value, dict):
            return {key: self.render(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.render(item) for item in value]
        if not isinstance(value, str) or "{{" not in value:
            return value
        if whole := re.fullmatch(r"{{((?:(?!}}).)*)}}", value, re.DOTALL):
            return self.evaluate(whole[1])
        return re.sub(r"{{(.*?)}}", lambda part: str(self.evaluate(part[1])), value)


class Role:
    """`call` takes a module's short name, its arguments, the task's variables and check mode, and gives its result."""

    def __init__(self, folder, call, variables):
        self.folder, self.call, self.facts = folder, call, {}
        self.scope = Scope(self.facts, variables, _load(folder / "vars/main.yml"), _load(folder / "defaults/main.yml"))

    def run(self, file, check, scope=None):
        self._tasks(_load(self.folder / "tasks" / file), check, self.scope if scope is None else scope)

    def _tasks(self, tasks, check, outer):
        for task in tasks:
            (action,) = set(task) - KEYWORDS
            scope = outer.inner(task.get("vars"))
            if "loop" in task:
                name, items = task["loop_control"]["loop_var"], scope.render(task["loop"])
                results = [{**self._one(task, action, check, scope.inner(**{name: it})), name: it} for it in items]
                failed = [item for item in results if item.get("failed")]
                result = {"results": results, "skipped": all(item.get("skipped") for item in results)}
                result.update({"failed": True, "msg": failed[0]["msg"]} if failed else {})
            else:
                result = self._one(task, action, check, scope)
            if "register" in task:
                self.facts[task["register"]] = result
            if result.get("failed") and task.get("failed_when") is not False:
                raise TaskFailed(result)

    def _one(self, task, action, check, scope):
        conditions, args = task.get("when", []), task[action]
        if not all(map(scope.evaluate, conditions if isinstance(conditions, list) else [conditions])):
            return {"skipped": True}
        if action == "block":
            try:
                self._tasks(args, check, scope)
            except TaskFailed as failure:
                self.facts["ansible_failed_result"] = failure.result
                self._tasks(task["rescue"], check, scope)
        elif action in ("ansible.builtin.import_tasks", "ansible.builtin.include_tasks"):
            file, applied = (args, {}) if isinstance(args, str) else (args["file"], args["apply"])
            self.run(scope.render(file), applied.get("check_mode", check), scope.inner(applied.get("vars")))
        elif action == "ansible.builtin.set_fact":
            self.facts.update(scope.render(args))
        elif action == "ansible.builtin.fail":
            return {"failed": True, **scope.render(args)}
        elif action == "ansible.builtin.debug":
            return scope.render(args)
        else:
            return self.call(action.removeprefix("gpuops.vsphere."), scope.render(args or {}), scope, check)
        return {}
