"""`Trainer`, set up for models whose step takes milliseconds."""

import json
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import safetensors
import safetensors.torch
import torch
from torch.utils.data import DataLoader
from transformers import EarlyStoppingCallback, PrinterCallback, Trainer, TrainerCallback, TrainingArguments
from transformers.integrations import TensorBoardCallback, get_reporting_integration_callbacks
from transformers.trainer_pt_utils import LengthGroupedSampler

from ..spec import score_tables
from ..spec.errors import TextClfError, first_line
from ..spec.labels import Labels
from ..spec.options import TrainingOptions
from ..spec.report import Epoch
from ..support.files import atomic_path
from ..support.log import logger, progress
from .rows import TokenRows

History = list[Epoch]

_OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adamw": lambda parameters, rate: torch.optim.AdamW(parameters, rate, fused=True),
    "adam": lambda parameters, rate: torch.optim.Adam(parameters, rate, fused=True),
    "nadam": torch.optim.NAdam,
    "sgd": lambda parameters, rate: torch.optim.SGD(parameters, rate, momentum=0.9),
    "adadelta": torch.optim.Adadelta,
    "rmsprop": lambda parameters, rate: torch.optim.RMSprop(parameters, rate, alpha=0.9),
}
_EVALUATION_TOKENS = 32_768


class OutOfTime(Exception):
    """A search's time budget is spent."""


@dataclass(frozen=True)
class Validation:
    rows: TokenRows
    score: Callable[[Any], dict[str, float]]  # from their logits to a `calibrated_loss` and an `accuracy`
    keeps_best: bool  # epoch, rather than the last


@dataclass(frozen=True)
class Watchers:
    """Who may follow a run, or stop it."""

    deadline: float | None = None
    callbacks: Sequence[Any] = ()
    report_to: str | Sequence[str] = ()
    log_folder: Path | None = None  # for TensorBoard, whose default lies among the checkpoints and goes with them

    def integrations(self) -> list[Any]:
        try:
            made = [kind() for kind in get_reporting_integration_callbacks(self.report_to or [])]
        except (ValueError, RuntimeError, ImportError) as error:
            raise TextClfError(f"Cannot report to {self.report_to}: {first_line(error)}") from error
        for callback in made:
            if isinstance(callback, TensorBoardCallback) and callback.logging_dir is None and self.log_folder:
                callback.logging_dir = str(self.log_folder / time.strftime("%Y-%m-%d_%H-%M-%S"))
        return made


def world_size() -> int:
    return int(os.environ.get("WORLD_SIZE", "1"))


def is_writer() -> bool:
    """Under torchrun every process trains, and the first alone writes and speaks."""
    return world_size() == 1 or os.environ.get("RANK", "0") == "0"


class LeanTrainer(Trainer):
    """Feeds `TokenRows`, groups lengths where padding costs time, and keeps a running training accuracy."""

    model: Any
    train_dataset: Any
    eval_dataset: Any

    def __init__(self, *arguments: Any, optimizer_name: str, labels: Labels, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.remove_callback(PrinterCallback)
        self._optimizer_name, self._started = optimizer_name, time.perf_counter()
        self._labels = labels
        self._right: Any = 0
        self._seen = 0

    def create_optimizer(self, model: Any = None) -> Any:
        if self.optimizer is None:
            parameters = [parameter for parameter in self.model.parameters() if parameter.requires_grad]
            self.optimizer = _OPTIMIZERS[self._optimizer_name](parameters, self.args.learning_rate)
        return self.optimizer

    def get_train_dataloader(self) -> Any:
        rows, size = self.train_dataset, self.args.train_batch_size
        skips_padding = self.model.tokens.best_windows_suffice and self.args.device.type == "cpu"
        sampler = None if skips_padding else LengthGroupedSampler(size, lengths=rows.lengths.tolist())
        loader = DataLoader(rows, size, shuffle=sampler is None, sampler=sampler, collate_fn=rows.collate)
        return self.accelerator.prepare(loader)

    def get_eval_dataloader(self, eval_dataset: Any = None) -> Any:
        rows = self.eval_dataset
        size = max(1, min(256, _EVALUATION_TOKENS // max(1, int(rows.lengths.max()))))
        return self.accelerator.prepare(DataLoader(rows, size, collate_fn=rows.collate))

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        outputs = model(**inputs)  # under DataParallel, with a loss for each GPU
        if model.training:
            right = self._labels.hits(outputs.logits, inputs["labels"])
            self._right, self._seen = self._right + right.sum(), self._seen + len(right)
        return (outputs.loss.mean(), outputs) if return_outputs else outputs.loss.mean()

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        if "loss" in logs:
            logs["accuracy"], self._right, self._seen = float(self._right) / max(1, self._seen), 0, 0
        logs["clock"] = time.perf_counter() - self._started
        super().log(logs, start_time)

    def floating_point_ops(self, inputs: Any) -> int:
        return 0  # the stock count walks the whole model at every step


class Progress(TrainerCallback):
    """A bar while training, and a line for each validated epoch. Also stops training at a deadline."""

    def __init__(self, description: str, deadline: float | None = None) -> None:
        self.description, self.deadline = description, deadline
        self.bar: Any = None

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar = progress(self.description, total=state.max_steps, initial=state.global_step, unit="step")
        if args.do_eval:
            logger.info(score_tables.EPOCH_HEADER)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.update()
        if self.deadline is not None and time.monotonic() > self.deadline:
            raise OutOfTime

    def on_evaluate(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        logger.info(score_tables.epoch_line(_history(state)[-1]))

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.close()


def uses_gpu(options: TrainingOptions) -> bool:
    return not options.cpu and torch.cuda.is_available()


def training_arguments(folder: Path, options: TrainingOptions, **settings: Any) -> TrainingArguments:
    """What every run of ours shares. The batch is divided among processes or GPUs, so the recipe stays the same."""
    on_cpu = not uses_gpu(options)
    shares = world_size() if on_cpu or world_size() > 1 else torch.cuda.device_count()  # DataParallel takes every GPU
    return TrainingArguments(
        output_dir=str(folder),
        seed=options.seed,
        per_device_train_batch_size=max(1, settings.pop("batch_size") // shares),
        use_cpu=on_cpu,
        # Without gloo named, CPU processes each train alone.
        ddp_backend="gloo" if on_cpu and world_size() > 1 else None,
        ddp_find_unused_parameters=False,
        dataloader_pin_memory=False,
        disable_tqdm=True,
        logging_strategy="epoch",
        logging_nan_inf_filter=False,
        **settings,
    )


def wait_for_writer(options: TrainingOptions, folder: Path) -> None:
    if world_size() > 1:
        training_arguments(folder, options, batch_size=1).distributed_state.wait_for_everyone()


def run_trainer(
    model: Any,
    labels: Labels,
    rows: TokenRows,
    options: TrainingOptions,
    folder: Path,
    watchers: Watchers,
    validation: Validation | None,
    *,
    saves_epochs: bool,
) -> History:
    """Train `model` in place, carrying on from whatever `folder` holds of an earlier try at the same run."""
    finished = folder / "finished.safetensors"
    if finished.exists():
        model.load_state_dict(safetensors.torch.load_file(finished), strict=False)
        with safetensors.safe_open(finished, "pt") as file:
            return json.loads(file.metadata()["history"])
    linear, keeps_best = options.schedule == "linear", bool(validation and validation.keeps_best)
    arguments = training_arguments(
        folder,
        options,
        batch_size=options.batch_size,
        num_train_epochs=options.epochs,
        max_steps=options.max_steps or -1,
        learning_rate=options.learning_rate,
        lr_scheduler_type=options.schedule,
        warmup_steps=0.1 if linear else 0,
        max_grad_norm=0 if options.architecture == "cnn" and options.optimizer != "sgd" else 5,
        eval_strategy="epoch" if validation else "no",
        save_strategy="epoch" if saves_epochs else "no",
        save_total_limit=3,
        restore_callback_states_from_checkpoint=True,
        load_best_model_at_end=keeps_best,
        metric_for_best_model=validation and ("accuracy" if options.monitor == "accuracy" else "calibrated_loss"),
        greater_is_better=options.monitor == "accuracy",
    )
    callbacks: list[TrainerCallback] = [Progress("Training" if validation else "Refitting", watchers.deadline)]
    if validation:
        callbacks.append(EarlyStoppingCallback(options.patience or 1))
    trainer = LeanTrainer(
        model,
        arguments,
        train_dataset=rows,
        eval_dataset=validation and validation.rows,
        compute_metrics=validation and (lambda outcome: validation.score(outcome.predictions)),
        callbacks=[*callbacks, *watchers.integrations(), *watchers.callbacks],
        optimizer_name=options.optimizer,
        labels=labels,
    )
    trainer.train(resume_from_checkpoint=_last_whole_checkpoint(folder))
    history = _history(trainer.state)
    if is_writer():
        with atomic_path(finished) as scratch:
            # Copies, because cuDNN keeps an LSTM's weights in one block, which safetensors refuses.
            tensors = {
                name: tensor.detach().to("cpu", copy=True)
                for name, tensor in model.named_parameters()
                if tensor.requires_grad
            }
            safetensors.torch.save_file(tensors, scratch, {"history": json.dumps(history)})
    trainer.accelerator.wait_for_everyone()
    return history


def _last_whole_checkpoint(folder: Path) -> str | None:
    for checkpoint in sorted(folder.glob("checkpoint-*"), key=lambda path: -int(path.name.partition("-")[2])):
        try:
            json.loads((checkpoint / "trainer_state.json").read_bytes())  # written last
        except (OSError, ValueError):
            continue
        return str(checkpoint)
    return None


def _history(state: Any) -> History:
    trained = {entry["step"]: entry for entry in state.log_history if "loss" in entry}
    validated = [entry for entry in state.log_history if "eval_accuracy" in entry]
    rows = [
        (
            epoch,
            *(trained[end["step"]][key] for key in ("loss", "accuracy")),
            end["eval_calibrated_loss"],
            end["eval_accuracy"],
            end["clock"],
        )
        for epoch, end in enumerate(validated, 1)
    ]
    return [cast(Epoch, dict(zip(Epoch.__annotations__, row, strict=True))) for row in rows]
