"""Where the adapter watches SGLang. Every one of its processes installs all of these hooks."""

from __future__ import annotations

from . import sglang_clients as clients
from . import sglang_steps as steps
from .serving import Engine, await_digests, watch

ENGINE = Engine("SGLang", package="sglang", run_on=("1.0.1",), dialect="sglang@1.0")

_FRONT = "sglang.srt.managers.tokenizer_manager:TokenizerManager"
_SCHEDULER = "sglang.srt.managers.scheduler:Scheduler"
_RESULTS = "sglang.srt.managers.scheduler_components.batch_result_processor:SchedulerBatchResultProcessor"
_REQUEST = "sglang.srt.managers.req:Req"
_SAMPLING = "sglang.srt.sampling.sampling_pipeline"


def install() -> None:
    watch("sglang.srt.entrypoints.openai.serving_base:OpenAIServingBase.handle_request", clients.read_body)
    watch(f"{_FRONT}._send_with_disconnect_monitor", clients.send)
    watch(f"{_FRONT}._dispatch_to_scheduler", clients.dispatch)
    watch(f"{_FRONT}._stream_one_response", clients.deliver)
    watch("sglang.srt.entrypoints.engine:Engine.shutdown", await_digests)

    watch(f"{_SCHEDULER}.init_req_max_new_tokens", steps.admit)
    watch(f"{_SCHEDULER}.run_batch", steps.launch)
    watch(f"{_SAMPLING}:SamplingPipeline.sample", steps.sample)
    watch(f"{_SAMPLING}:VerifyStep.adjust", steps.begin_verify)
    watch(f"{_SAMPLING}:VerifyStep.commit", steps.end_verify)
    watch(f"{_SAMPLING}:_adjust_before_watermark", steps.rewrite)
    watch("sglang.srt.constrained.base_grammar_backend:GrammarMask.apply", steps.mask)

    watch(f"{_SCHEDULER}.process_batch_result", steps.settle)
    watch(f"{_RESULTS}.emit_decode_output", steps.settle)
    watch(f"{_REQUEST}.update_finish_state", steps.commit)
    watch(f"{_REQUEST}.reset_for_retract", steps.retract)
