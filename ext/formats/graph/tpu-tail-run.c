/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Each element is worked out when it is asked for, from those that it depends on. A convolution and
 * a softmax give a whole line of channels at once, and keep it for the rest of the run. So a cell's
 * numbers do not depend on which other cells pass. */

#include "tpu-tail-run.h"

#include <math.h>

/* A logit this far below the threshold's cannot be rounded up to it. */
#define MARGIN 0.01f
#define HIGHEST_THRESHOLD 0.999f
#define SCAN_BLOCK 32

typedef struct {
  const gfloat *const *inputs;
  gfloat **lines; /* NULL for one that has not been worked out */
  gfloat *spare;  /* where the next line goes */
} Run;

static gfloat get (Run *run, const TpuStep *step, guint index);

/* Returns: the memory of line @number, which then counts as worked out */
static gfloat *
start_line (Run *run, guint number, guint length)
{
  run->spare += length;
  return run->lines[number] = run->spare - length;
}

/* Returns: the memory of line @number, filled with elements of @step that lie @stride apart */
static gfloat *
gather_line (Run *run, guint number, const TpuStep *step, guint first, guint stride, guint length)
{
  gfloat *line = start_line (run, number, length);

  for (guint i = 0; i < length; i++)
    line[i] = get (run, step, first + i * stride);
  return line;
}

static void
run_softmax (Run *run, const TpuStep *step, guint number, guint first)
{
  gfloat *line = gather_line (run, number, step->operands->step, first, step->inner, step->length);
  gfloat highest = -INFINITY, sum = 0;

  for (guint i = 0; i < step->length; i++)
    highest = MAX (highest, line[i]);
  for (guint i = 0; i < step->length; i++)
    sum += line[i] = expf (line[i] - highest);
  for (guint i = 0; i < step->length; i++)
    line[i] /= sum;
}

/* Most of a tail's time goes here. The sums of a block stay in vector registers. */
G_ALWAYS_INLINE static inline void
accumulate_anywhere (gfloat *restrict total, const gfloat *weights, const gfloat *line, guint depth)
{
  gfloat sums[TPU_STEP_BLOCK];

  memcpy (sums, total, sizeof sums);
  for (guint i = 0; i < depth; i++, weights += TPU_STEP_BLOCK) {
#pragma GCC unroll 32
    for (guint j = 0; j < TPU_STEP_BLOCK; j++)
      sums[j] += weights[j] * line[i];
  }
  memcpy (total, sums, sizeof sums);
}

#ifdef __x86_64__
__attribute__ ((target ("avx2"))) static void
accumulate_avx2 (gfloat *total, const gfloat *weights, const gfloat *line, guint depth)
{
  accumulate_anywhere (total, weights, line, depth);
}
#endif

static void
accumulate (gfloat *total, const gfloat *weights, const gfloat *line, guint depth)
{
#ifdef __x86_64__
  if (__builtin_cpu_supports ("avx2")) {
    accumulate_avx2 (total, weights, line, depth);
    return;
  }
#endif
  accumulate_anywhere (total, weights, line, depth);
}

/* Returns: (nullable): the channels of a convolution's input at one cell; NULL in the padding */
static const gfloat *
get_input_line (Run *run, const TpuStep *step, guint y, guint x)
{
  const guint cell = y * step->input_size[1] + x, number = step->first_input_line + cell;

  if (y >= step->input_size[0] || x >= step->input_size[1])
    return NULL;
  return run->lines[number]
             ? run->lines[number]
             : gather_line (run, number, step->operands->step, cell,
                            step->input_size[0] * step->input_size[1], step->operands->length);
}

static void
run_convolution (Run *run, const TpuStep *step, guint number, guint cell)
{
  /* In the padding above and left of the input, these unsigned numbers wrap around. So one
   * comparison in get_input_line() finds the padding on both sides. */
  const guint top = cell / step->across - step->padding[0];
  const guint left = cell % step->across - step->padding[1];
  const gsize depth = step->operands->length;
  const gfloat *weights = step->numbers;
  gfloat *line = start_line (run, number, step->length);

  for (guint first = 0; first < step->length; first += TPU_STEP_BLOCK) {
    gfloat sums[TPU_STEP_BLOCK];

    memcpy (sums, weights, sizeof sums);
    weights += TPU_STEP_BLOCK;
    for (guint y = 0; y < step->kernel[0]; y++) {
      for (guint x = 0; x < step->kernel[1]; x++, weights += depth * TPU_STEP_BLOCK) {
        const gfloat *input = get_input_line (run, step, top + y, left + x);

        if (input)
          accumulate (sums, weights, input, depth);
      }
    }
    memcpy (line + first, sums, MIN (step->length - first, TPU_STEP_BLOCK) * sizeof *sums);
  }
}

static gfloat
get_from_line (Run *run, const TpuStep *step, guint index)
{
  const guint place = index / step->inner, along = place % step->length;
  const guint number = step->first_line + place / step->length * step->inner + index % step->inner;

  if (!run->lines[number])
    (step->kind == TPU_STEP_SOFTMAX ? run_softmax : run_convolution) (run, step, number,
                                                                      index - along * step->inner);
  return run->lines[number][along];
}

static gfloat
get_operand (Run *run, const TpuStep *step, guint position, guint index)
{
  const TpuOperand *operand = &step->operands[position];

  return get (run, operand->step, tpu_operand_locate (operand, index));
}

static gfloat
get (Run *run, const TpuStep *step, guint index)
{
  gfloat first;

  step = tpu_step_trace (step, &index);
  if (step->kind == TPU_STEP_GIVEN)
    return run->inputs[step->input][index];
  if (step->kind == TPU_STEP_CONSTANT)
    return step->numbers[index];
  if (step->length > 0)
    return get_from_line (run, step, index);

  first = get_operand (run, step, 0, index);
  switch (step->kind) {
    case TPU_STEP_SIGMOID:
      return 1 / (1 + expf (-first));
    case TPU_STEP_RELU:
      return MAX (first, 0);
    case TPU_STEP_ADD:
      return first + get_operand (run, step, 1, index);
    case TPU_STEP_SUBTRACT:
      return first - get_operand (run, step, 1, index);
    case TPU_STEP_MULTIPLY:
      return first * get_operand (run, step, 1, index);
    case TPU_STEP_DIVIDE:
      return first / get_operand (run, step, 1, index);
    default:
      return powf (first, get_operand (run, step, 1, index));
  }
}

static void
mark_rows (const TpuLogits *logits, const gfloat *values, gfloat least, guint8 *passes)
{
  for (guint first = 0; first < logits->count; first += SCAN_BLOCK) {
    const guint count = MIN (logits->count - first, SCAN_BLOCK);
    const gfloat *block = values + first;
    gint any = count < SCAN_BLOCK;

    /* Few blocks have any, and the compiler turns this loop into vector instructions. */
    if (!any) {
      for (guint i = 0; i < SCAN_BLOCK; i++)
        any |= block[i] >= least;
    }
    for (guint i = 0; any && i < count; i++) {
      if (block[i] >= least && logits->rows[first + i] != TPU_NO_ROW)
        passes[logits->rows[first + i]] = TRUE;
    }
  }
}

static void
run_tail (const TpuTail *tail, const gfloat *const *inputs, gfloat threshold, gfloat *output)
{
  const TpuStepTail *self = (const TpuStepTail *) tail;
  const gfloat share = CLAMP (threshold, 0, HIGHEST_THRESHOLD);
  const gfloat least = logf (share / (1 - share)) - MARGIN;
  g_autofree guint8 *passes = g_malloc0 (self->n_rows);
  g_autofree gfloat **lines = g_new0 (gfloat *, self->steps.n_lines);
  g_autofree gfloat *numbers = g_new (gfloat, self->steps.n_numbers);
  Run run = { inputs, lines, numbers };

  for (guint i = 0; i < self->logits->len; i++) {
    const TpuLogits *logits = &g_array_index (self->logits, TpuLogits, i);

    mark_rows (logits, inputs[logits->input], least, passes);
  }
  memset (output, 0, sizeof *output * self->n_rows * self->n_columns);
  for (guint row = 0; row < self->n_rows; row++) {
    for (guint column = 0; passes[row] && column < self->n_columns; column++) {
      const guint index = row * self->row_stride + column * self->column_stride;

      output[index] = get (&run, self->last, index);
    }
  }
}

static void
logits_clear (gpointer logits)
{
  g_free (((TpuLogits *) logits)->rows);
}

static void
free_tail (TpuTail *tail)
{
  TpuStepTail *self = (TpuStepTail *) tail;

  tpu_steps_clear (&self->steps);
  g_array_unref (self->logits);
  g_array_unref (tail->inputs);
  g_free (self);
}

TpuStepTail *
tpu_step_tail_new (void)
{
  TpuStepTail *self = g_new0 (TpuStepTail, 1);

  self->public.inputs = g_array_new (FALSE, FALSE, sizeof (TpuLayer));
  self->public.run = run_tail;
  self->public.free = free_tail;
  self->logits = g_array_new (FALSE, FALSE, sizeof (TpuLogits));
  g_array_set_clear_func (self->logits, logits_clear);
  tpu_steps_init (&self->steps);
  return self;
}
