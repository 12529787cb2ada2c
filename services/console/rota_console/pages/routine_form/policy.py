"""A routine's policy as the form offers it, in people's units."""

from dataclasses import dataclass

from rota.api.schedules.v1.schedule_pb2 import Policy
from rota_console import units
from rota_console.forms import Form
from rota_console.times import exact_span
from rota_console.words import money
from rota_console.words.policy import CHOICES, LABELS


@dataclass(frozen=True)
class Setting:
    name: str
    # What applies while it is left empty.
    default: str
    hint: str = ""
    # The values besides the default, with their words.
    choices: tuple[tuple[str, str], ...] = ()

    @property
    def label(self) -> str:
        return LABELS[_FIELDS[self.name].name]


def _choices(*values: str) -> tuple[tuple[str, str], ...]:
    return tuple((value, CHOICES[value]) for value in values)


FOLDS = {
    "Approval and budgets": (
        Setting("runBudgetCents", "No limit", "In dollars."),
        Setting("dailyBudgetCents", "No limit", "In dollars."),
        Setting("approval", "No", choices=(("true", "Yes"),)),
    ),
    "Reports and alerts": (
        Setting("report", CHOICES["always"], choices=_choices("summary", "never")),
        Setting("quietIf", "", "Such as NOTHING_NEW."),
        Setting("brief", "Yes", choices=(("false", "No"),)),
        Setting("alertAfterFailures", "1"),
    ),
    "When things go wrong": (
        Setting("timeoutMs", "10 minutes", "For each attempt."),
        Setting("pickupTimeoutMs", "1 hour"),
        Setting("maxAttempts", "1"),
        Setting("retryDelayMs", "30 seconds", "It doubles each time."),
        Setting("catchUp", CHOICES["once"], choices=_choices("all", "skip")),
        Setting("graceMs", "1 minute", "When what was missed is skipped."),
        Setting(
            "haltAfterFailures",
            "",
            "Left empty: 1, or 5 with no schedule. 0 never halts.",
        ),
    ),
    "When it is busy": (
        Setting("overlap", CHOICES["skip"], choices=_choices("queue")),
        Setting("skipWhileTaskOpen", "Run anyway", choices=(("true", "Skip"),)),
        Setting("maxConcurrent", "1"),
        Setting("maxQueued", "10000"),
        Setting("jitterMs", "None", "Spreads the load."),
    ),
}
_SETTINGS = {setting.name: setting for fold in FOLDS.values() for setting in fold}
_FIELDS = {name: Policy.DESCRIPTOR.fields_by_camelcase_name[name] for name in _SETTINGS}


def values_of(policy: Policy) -> dict[str, str]:
    return {
        field.json_name: _shown(_SETTINGS[field.json_name], value)
        for field, value in policy.ListFields()
        if field.json_name in _SETTINGS
    }


def _shown(setting: Setting, value: str | int) -> str:
    if setting.choices:
        choice = str(value).lower()
        return choice if choice in dict(setting.choices) else ""
    if isinstance(value, str):
        return units.one_line(value)
    if setting.name.endswith("Ms"):
        return exact_span(value)
    return money(value / 100) if setting.name.endswith("Cents") else str(value)


def fill(policy: Policy, form: Form) -> None:
    for name, field in _FIELDS.items():
        if form[name]:
            setattr(policy, field.name, _read(form, name))


def _read(form: Form, name: str) -> object:
    field = _FIELDS[name]
    if name.endswith("Ms"):
        return units.milliseconds(name, form[name])
    if name.endswith("Cents"):
        return units.cents(name, form[name])
    if field.type == field.TYPE_BOOL:
        return form[name] == "true"
    return form[name] if field.type == field.TYPE_STRING else form.whole_number(name)


def changed_paths(form: Form) -> list[str]:
    return [f"policy.{field.name}" for name, field in _FIELDS.items() if form.changed(name)]
