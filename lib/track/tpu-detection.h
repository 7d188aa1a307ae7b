/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The objects that one model found in one frame, and what they say about each other. */

#pragma once

#include "tpu-kalman.h"

G_BEGIN_DECLS

typedef struct {
  const TpuObject *object;
  TpuExtent extent;
  const TpuAttribute *embedding; /* (nullable) */
  /* The greatest share of its box that lies in a surer one of its class. A weak box inside a sure
   * one is often a part of the same object. */
  gfloat cover;

  /* The rest is filled by tpu_associate(). */
  gfloat strength;        /* its score, as a share of the best that the model gives at present */
  guint forecast;         /* the index of the one that it continues, or TPU_UNASSIGNED */
  guint guess;            /* of that forecast */
  gboolean is_surprising; /* it is further from that guess than noise explains */
  gfloat swerve;          /* for tpu_kalman_update() */
} TpuDetection;

/**
 * tpu_detections_survey:
 * @detections: objects of @results. Only their `object` need be set.
 * @twins: for each object of @results, by its id. Where two of @detections are one thing under two
 *   classes, the weaker is removed, and its entry here is set to the id of the surer.
 *
 * Returns: how many of @count are left, in their order
 */
guint tpu_detections_survey (TpuDetection *detections, guint count, const TpuResults *results,
                             guint *twins);

G_END_DECLS
