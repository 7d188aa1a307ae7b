/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What was found in one frame, and what it cost. Every string here is valid UTF-8. The names of
 * models, devices and keypoints are few, and are interned. Labels, texts and the names of zones are
 * reference-counted, so they go with the last result that has them. */

#pragma once

#include "tpu-attributes.h"
#include "tpu-quad.h"

G_BEGIN_DECLS

/* How a tracked object moves. Velocities are per second. */
typedef struct {
  gint64 age; /* nanoseconds since it was first seen */
  gboolean is_stationary;
  gboolean has_velocity, has_ground_velocity;
  TpuPoint velocity;        /* in pixels */
  TpuPoint ground_velocity; /* in metres */
} TpuMovement;

/* A zone that a tracked object has entered and not left. */
typedef struct {
  GRefString *zone;
  gint64 age; /* that of the object when it came in */
} TpuDwell;

typedef struct {
  TpuClass what; /* (owned) */
  TpuBox box;
  /* Only if @has_corners. @box is the upright box around them, and it alone is clipped. */
  TpuQuad corners;
  TpuAttributes *attributes; /* (owned) (nullable) */

  gboolean has_corners;
  gboolean has_parent;
  guint parent; /* the id of the object in whose crop it was found; always less than @id */
  guint id;     /* its place in the frame's list */
  /* (owned) (nullable): GRefString, the names of the zones that it is in. Copies of the object
   * share the list, so it is replaced and never changed. */
  GArray *zones;

  guint64 track;         /* 0 if it has none */
  gboolean is_predicted; /* the tracker carried it here */
  gboolean is_late;      /* it was seen in an earlier frame: that of its model's late inference */
  gboolean is_surplus;   /* see TpuDecodeSettings.lists_surplus */
  TpuMovement movement;  /* only with a @track */
  GArray *dwells;        /* (owned) (nullable): TpuDwell, shared as @zones is */
} TpuObject;

typedef enum {
  TPU_STATUS_DONE,
  TPU_STATUS_SKIPPED,
  TPU_STATUS_LATE,
  TPU_STATUS_FAILED,
} TpuStatus;

/* What is known of a frame although it was skipped. */
typedef enum {
  TPU_SKIP_UNSEEN,
  TPU_SKIP_EMPTY, /* it had no object to crop, so there is nothing to find */
  TPU_SKIP_STILL, /* nothing has moved, so the last results hold */
} TpuSkip;

typedef struct {
  const gchar *kind; /* "inference" or "parameter-caching" */
  gint64 submitted, completed;
} TpuInferenceEvent;

typedef enum {
  TPU_GIVES_PLACES,  /* boxes or segments */
  TPU_GIVES_CLASSES, /* a class for all that it is shown */
  TPU_GIVES_NOTHING, /* no class at all, as an embedding */
} TpuGives;

/* What a model can find, and where it looks. A frame that it skipped has this too. */
typedef struct {
  gsize frame;           /* a number that no other frame has; a late inference has its frame's */
  gconstpointer decoder; /* only to be compared: it changes when the model is replaced */
  TpuGives gives;
  guint first_class, n_classes; /* it gives numbers from the one to below the other; 0 if unknown */
  gboolean is_open;             /* results may have labels that are not the model's */
  const gchar *crops; /* (nullable): the classes of earlier objects that it looks in, or "all" */
} TpuScope;

/* A classifier whose classes do not exclude each other may be sure of several. So beside its best
 * class, each with this score becomes a finding. */
#define TPU_LIKELY_SCORE 0.5f

/* A box in fractions of the frame, which stay true when the frame is scaled. */
typedef struct {
  gboolean is_view; /* the model was shown this part; otherwise it found @what there */
  TpuClass what;    /* its index is negative if it may be of any class */
  TpuBox box;
  gboolean is_attribute; /* an application classified what is at @box, which is no new object */
} TpuFinding;

/* Times are nanoseconds of CLOCK_MONOTONIC, and 0 for what never happened. */
typedef struct {
  const gchar *model;
  TpuLabelSet *labels;              /* (owned) (nullable): all that the model has */
  const gchar *device;              /* (nullable): none took it */
  const gchar *backend, *precision; /* (nullable): static, and of what ran */
  guint input_width, input_height;  /* of the picture that the model took; 0 if it took none */
  guint64 request;                  /* 0 if none was made */
  guint priority;
  TpuStatus status;
  guint64 pts; /* of the frame that a late inference saw; G_MAXUINT64 if unknown */
  gint64 created, submitted, completed;
  gint64 convert_ns, device_ns, decode_ns;
  GArray *events; /* (owned) (nullable): TpuInferenceEvent */
  TpuSkip skip;
  TpuScope scope;
  /* (owned) (nullable): TpuFinding. All that the model saw and found, whatever top-k, zones or a
   * tracker then left of it. Hiding goes by these. */
  GArray *findings;
} TpuInference;

typedef enum {
  TPU_TRACK_APPEAR, /* a track has begun */
  TPU_TRACK_END,
  TPU_TRACK_ENTER, /* a zone */
  TPU_TRACK_LEAVE,
  TPU_TRACK_CROSS, /* a line */
  TPU_TRACK_STOP,  /* it has become stationary */
  TPU_TRACK_MOVE,
  TPU_TRACK_LOITER, /* it has been in a zone for long */
} TpuTrackEventKind;

/* What the tracker saw happen. */
typedef struct {
  TpuTrackEventKind kind;
  guint64 track;
  GRefString *id;   /* (nullable): a UUID */
  TpuObject object; /* as it was last seen */
  GRefString *name; /* (nullable): the zone or the line */
  gboolean is_in;   /* crossing: from left to right, seen along the line from its first point */
  guint64 count;    /* how often this has now happened at @name, in this direction */
  gint64 duration;  /* nanoseconds since it appeared, entered or stopped */
  GRefString *snapshot, *clip; /* (nullable): files, relative to tpurecord's location */
} TpuTrackEvent;

/* The running counts of one zone or line, or of one class there. */
typedef struct {
  GRefString *name;
  gboolean is_line;
  guint64 in, out;  /* tracks that entered and left, or that crossed each way */
  guint inside;     /* objects that are in the zone now */
  guint stationary; /* those of @inside that are */
  guint open;       /* tracks that have entered and not left, in sight or not */
  GArray *classes;  /* (owned) (nullable): TpuCount, named by label or else by number */
} TpuCount;

/* See tpu-zones.h. */
typedef struct _TpuZones TpuZones;

/* Reference-counted. Whoever made it may change it until it is shared. */
typedef struct {
  guint width, height;       /* the frame that all coordinates refer to */
  gfloat pixel_aspect;       /* the width of its pixels over their height */
  GArray *objects;           /* TpuObject */
  TpuAttributes *attributes; /* (owned) (nullable): of the frame as a whole */
  GArray *inferences;        /* TpuInference */
  GArray *events;            /* from tpu_track_events_new() */
  GArray *counts;            /* from tpu_counts_new() */
  TpuZones *zones;           /* (owned) (nullable): in this frame's pixels */
  TpuZones *lines;           /* (owned) (nullable): likewise */
  gsize *last_track; /* (owned) (nullable): an atomic box; trackers in a row draw ids from it */
  /* (owned) (nullable): TpuFinding. The objects that other elements attached, whatever a tracker
   * then left of them. Copies share the list, so it is replaced and never changed. */
  GArray *upstream;
  /* (owned) (nullable): TpuFinding, kept as @upstream is. The objects that an application moved,
   * relabelled or classified. */
  GArray *edited;
} TpuResults;

/* Returns: (transfer full): no results, for a frame with square pixels */
TpuResults *tpu_results_new (guint width, guint height);
TpuResults *tpu_results_ref (TpuResults *results);
void tpu_results_unref (TpuResults *results);

/* Gives @object its id, and takes what it owns. */
void tpu_results_add_object (TpuResults *results, TpuObject *object);

/* Returns: (transfer full): a copy of @object, which shares its attributes */
TpuObject tpu_object_copy (const TpuObject *object);

/* Returns: (transfer full): a copy of @object, moved by @transform and not clipped */
TpuObject tpu_object_transform (const TpuObject *object, const TpuTransform *transform);

/* Returns: the corners of @object, or else those of its box */
TpuQuad tpu_object_get_outline (const TpuObject *object);

/* As tpu_box_overlap(), but by their corners where they have any. */
gfloat tpu_object_overlap (const TpuObject *a, const TpuObject *b);

/* A list of TpuFinding, TpuTrackEvent or TpuCount owns the labels and names in it. It is made by
 * the first function of a pair (transfer full), and the second appends copies to it. */
GArray *tpu_findings_new (guint reserved);
void tpu_findings_add (GArray *list, const TpuFinding *findings, guint count);
GArray *tpu_track_events_new (void);
void tpu_track_events_add (GArray *list, const TpuTrackEvent *events, guint count);
GArray *tpu_counts_new (void);
void tpu_counts_add (GArray *list, const TpuCount *counts, guint count);

/* Replaces the list of TpuFinding at @address, which may be NULL, by a copy that nobody shares.
 * Returns: (transfer none): that copy */
GArray *tpu_findings_unshare (GArray **address);

/* Returns: the index in @list of the count of the zone or line called @name, or -1 */
gint tpu_counts_find (const GArray *list, const gchar *name, gboolean is_line);

/* Returns: (transfer none): @what at @box, which is in pixels of the frame of @results */
TpuFinding tpu_results_make_finding (const TpuResults *results, const TpuClass *what,
                                     const TpuBox *box);

/* Returns: a copy of @inference that owns its share of the labels and lists */
TpuInference tpu_inference_copy (const TpuInference *inference);
void tpu_inference_clear (TpuInference *inference);

/* Releases what @object owns. */
void tpu_object_clear (TpuObject *object);

/* Adds copies of all that @from holds, moved by @transform. Boxes are then clipped to @clip. An
 * object that is wholly outside it is left out, and its children lose their parent. */
void tpu_results_merge (TpuResults *results, const TpuResults *from, const TpuTransform *transform,
                        const TpuBox *clip);

/* As tpu_results_merge(), with the frame of @from stretched over that of @results. */
void tpu_results_merge_scaled (TpuResults *results, const TpuResults *from);

/* Models are told apart by name. Returns: the interned @model, or "MODEL-2" and so on if @results
 * (nullable) have an inference of that name */
const gchar *tpu_results_find_free_name (const TpuResults *results, const gchar *model);

/* Makes @field, which is as TpuResults.last_track, share @box. */
void tpu_share_last_track (gsize **field, gsize *box);

/* Returns: what @a and @b share; its width or its height is 0 if they do not meet */
static inline TpuBox
tpu_box_intersect (const TpuBox *a, const TpuBox *b)
{
  gfloat left = MAX (a->x, b->x), top = MAX (a->y, b->y);

  return (TpuBox){ left, top, MAX (MIN (a->x + a->width, b->x + b->width) - left, 0),
                   MAX (MIN (a->y + a->height, b->y + b->height) - top, 0) };
}

/* Returns: the area that @a and @b share, over the area that they cover */
gfloat tpu_box_overlap (const TpuBox *a, const TpuBox *b);

/* Both return degrees from 0 to below 360. In the picture 0 is up and 90 is to the right. On the
 * ground 0 is along y and 90 is along x. */
gfloat tpu_movement_get_heading (const TpuMovement *movement);
gfloat tpu_movement_get_ground_heading (const TpuMovement *movement);

/* Returns: (transfer none): "done", "skipped", "late" or "failed" */
const gchar *tpu_status_name (TpuStatus status);

/* Returns: (transfer none): the `kind` in JSON, such as "enter" */
const gchar *tpu_track_event_name (TpuTrackEventKind kind);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuResults, tpu_results_unref)

G_END_DECLS
