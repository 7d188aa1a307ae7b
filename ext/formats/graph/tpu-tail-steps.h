/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The last operators of a graph, in a form that gives any one element of a result without the
 * others. A step stands for a tensor of floats, whose elements are counted in row-major order. */

#pragma once

#include "tpu-graph.h"

G_BEGIN_DECLS

/* A convolution works out so many channels at once. */
#define TPU_STEP_BLOCK 32

typedef struct TpuStep TpuStep;

typedef enum {
  TPU_STEP_GIVEN, /* an output of the trunk */
  TPU_STEP_CONSTANT,
  TPU_STEP_VIEW,
  TPU_STEP_CONCAT,
  TPU_STEP_SIGMOID,
  TPU_STEP_RELU,
  TPU_STEP_ADD,
  TPU_STEP_SUBTRACT,
  TPU_STEP_MULTIPLY,
  TPU_STEP_DIVIDE,
  TPU_STEP_POWER,
  TPU_STEP_SOFTMAX,
  TPU_STEP_CONVOLVE,
} TpuStepKind;

/* An operand, and which of its elements goes into each element of the result. */
typedef struct {
  const TpuStep *step;
  guint offset, rank;
  guint sizes[TPU_MAX_RANK], strides[TPU_MAX_RANK]; /* the innermost axis first */
  guint length; /* along the axis of a concatenation or a convolution */
} TpuOperand;

struct TpuStep {
  TpuOperand *operands;
  /* Of a constant, its elements. Of a convolution, for each block of channels, the biases and then
   * the weights of each kernel row, kernel column and input channel. */
  gfloat *numbers;
  TpuStepKind kind;
  guint input; /* of a given step: its place among the tail's inputs */
  guint cost;  /* how many steps are visited for one element, at most */

  /* A step that works along an axis has lines of @length elements, which lie @inner apart. */
  guint length, inner;
  guint first_line, first_input_line; /* the numbers of its lines among those of all steps */

  /* Of a convolution; all but the first are pairs of rows and columns. */
  guint across, input_size[2], kernel[2], padding[2];
};

typedef struct {
  GPtrArray *steps;
  GHashTable *by_value; /* TpuGraphValue to TpuStep */
  GPtrArray *given;     /* the TpuGraphValue of each given step */
  gsize n_lines;
  gsize n_numbers; /* in all of those lines */
} TpuSteps;

void tpu_steps_init (TpuSteps *steps);
void tpu_steps_clear (TpuSteps *steps);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TpuSteps, tpu_steps_clear)

/* Whether @node, whose shapes have been followed, can be a step. If so, @kind says which. */
gboolean tpu_steps_can_add (const TpuGraphNode *node, TpuStepKind *kind);

/* Adds such a node, after all those that it reads from. The steps copy what they need of it.
 * Returns: FALSE if the steps would take far more time or memory than those of a real model */
gboolean tpu_steps_add (TpuSteps *steps, const TpuGraphNode *node);

/* Returns: (transfer none): the step of @value; a new given or constant one if it has none yet */
const TpuStep *tpu_steps_get (TpuSteps *steps, TpuGraphValue *value);

/* Returns: the element of @operand that goes into element @index of its result */
static inline guint
tpu_operand_locate (const TpuOperand *operand, guint index)
{
  guint at = operand->offset, axis = 0;

  for (; axis + 1 < operand->rank; index /= operand->sizes[axis++])
    at += index % operand->sizes[axis] * operand->strides[axis];
  return at + index * operand->strides[axis];
}

/* Goes back from element @index of @step through all steps that only move elements.
 * Returns: (transfer none): the step that makes it, whose element @index then is */
static inline const TpuStep *
tpu_step_trace (const TpuStep *step, guint *index)
{
  while (step->kind == TPU_STEP_VIEW || step->kind == TPU_STEP_CONCAT) {
    const TpuOperand *part = step->operands;

    if (step->kind == TPU_STEP_VIEW) {
      *index = tpu_operand_locate (part, *index);
    } else {
      const guint outer = *index / (step->length * step->inner);
      guint rest = *index % (step->length * step->inner);

      while (rest >= part->length * step->inner)
        rest -= part++->length * step->inner;
      *index = outer * part->length * step->inner + rest;
    }
    step = part->step;
  }
  return step;
}

G_END_DECLS
