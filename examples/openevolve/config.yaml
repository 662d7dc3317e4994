max_iterations: 20
diff_based_evolution: false
llm:
  primary_model: your-model
  api_base: http://127.0.0.1:8000/v1
evaluator:
  cascade_evaluation: false
  # How many programs are written and waited for at once. Match it to the fleet's slots.
  parallel_evaluations: 4
  # Above the study's own timeout, as it also covers the wait for a free slot.
  timeout: 120
