/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A label stands in one of a few slots around its box. Labels first take the slots that they had,
 * the oldest first. Those that find theirs covered, and new ones, then take the best that is free.
 */

#include "tpu-arranger.h"

#include "regions/tpu-rect.h"
#include "result/tpu-box-index.h"

/* More labels could not be read anyway. The rest stand in the first slot. */
#define MOST_ARRANGED 128
/* A label goes back to a better slot once that has been free for so many frames. */
#define PATIENCE 12
/* Of its height: the room that a label wants around a slot that it moves to. Without it, a box
 * that trembles would drive it out again. */
#define CLEARANCE 0.2f
/* A label with no more than this much of itself on an object only grazes it. */
#define GRAZE 0.1f
/* Boxes without tracks that overlap by this much in two frames are of one object. */
#define SAME_OBJECT 0.3f

typedef struct {
  gboolean is_right; /* it ends at the box's right edge, rather than starts at its left */
  gboolean is_low;   /* @rows count from the box's lower edge, rather than its upper */
  gfloat rows;       /* down to the plate's top, in heights of the plate */
} Slot;

/* The best come first. */
static const Slot slots[] = {
  { FALSE, FALSE, -1 },    { TRUE, FALSE, -1 },    { FALSE, TRUE, 0 },      { TRUE, TRUE, 0 },
  { FALSE, FALSE, -2.4f }, { TRUE, FALSE, -2.4f }, { FALSE, TRUE, 1.4f },   { TRUE, TRUE, 1.4f },
  { FALSE, FALSE, -3.8f }, { TRUE, FALSE, -3.8f }, { FALSE, TRUE, 2.8f },   { TRUE, TRUE, 2.8f },
  { FALSE, FALSE, 0 },     { TRUE, FALSE, 0 },     { FALSE, FALSE, -5.2f }, { FALSE, TRUE, 4.2f },
  { FALSE, FALSE, 1.4f },  { FALSE, FALSE, 2.8f }, { FALSE, FALSE, -6.6f }, { FALSE, TRUE, 5.6f },
};

#define N_SLOTS ((guint) G_N_ELEMENTS (slots))

typedef struct {
  TpuLabel label;
  guint index; /* among its frame's labels */
  guint slot;
  guint waited; /* frames for which a better slot has been free */
  gboolean is_placed;
} Entry;

typedef struct {
  Entry at[MOST_ARRANGED]; /* the oldest first */
  guint count;
  /* Of the plates that are placed, and of all objects, while a frame is being arranged. */
  TpuBoxIndex *plates, *objects;
} Entries;

struct _TpuArranger {
  Entries last;
};

TpuArranger *
tpu_arranger_new (void)
{
  return g_new0 (TpuArranger, 1);
}

void
tpu_arranger_free (TpuArranger *arranger)
{
  g_free (arranger);
}

/* Returns: the plate of @label in @slot, moved as need be to lie within @frame */
static TpuBox
locate (const TpuLabel *label, guint slot, const TpuBox *frame)
{
  const TpuBox *object = &label->object;
  TpuBox plate = label->plate;

  plate.x = roundf (slots[slot].is_right ? object->x + object->width - plate.width : object->x);
  plate.y = roundf (object->y + (slots[slot].is_low ? object->height : 0) +
                    slots[slot].rows * plate.height);
  plate.x = MAX (MIN (plate.x, frame->width - plate.width), 0);
  plate.y = MAX (MIN (plate.y, frame->height - plate.height), 0);
  return plate;
}

/* Returns: the area that @entry, in @slot and with @clearance, would share with the others */
static gfloat
measure_cover (const Entries *entries, const Entry *entry, guint slot, gfloat clearance,
               const TpuBox *frame)
{
  TpuBox plate = locate (&entry->label, slot, frame);
  gfloat room = clearance * plate.height, area = 0;
  const guint *near;
  guint n_near;

  plate =
      (TpuBox){ plate.x - room, plate.y - room, plate.width + 2 * room, plate.height + 2 * room };
  near = tpu_box_index_find (entries->plates, &plate, &n_near);
  for (guint i = 0; i < n_near; i++) {
    const Entry *other = &entries->at[near[i]];

    if (other != entry)
      area += tpu_box_area (tpu_box_intersect (&plate, &other->label.plate));
  }
  return area;
}

/* Returns: how poor @slot is for @entry. A label that has moved onto another object would seem to
 * be that one's, so such a slot comes after all others. */
static guint
rank (const Entries *entries, const Entry *entry, guint slot, const TpuBox *frame)
{
  const TpuBox plate = locate (&entry->label, slot, frame);
  guint n_near = 0;
  const guint *near = slot > 0 ? tpu_box_index_find (entries->objects, &plate, &n_near) : NULL;

  for (guint i = 0; i < n_near; i++) {
    const Entry *other = &entries->at[near[i]];

    if (other != entry && tpu_box_area (tpu_box_intersect (&plate, &other->label.object)) >
                              GRAZE * tpu_box_area (plate))
      return N_SLOTS + slot;
  }
  return slot;
}

/* Returns: the best slot that has room for @entry and ranks before @to_beat; N_SLOTS for none */
static guint
find_free (const Entries *entries, const Entry *entry, guint to_beat, const TpuBox *frame)
{
  guint best = N_SLOTS;

  for (guint slot = 0; slot < MIN (to_beat, N_SLOTS); slot++) {
    guint own;

    if (measure_cover (entries, entry, slot, CLEARANCE, frame) > 0)
      continue;
    if ((own = rank (entries, entry, slot, frame)) < to_beat) {
      to_beat = own;
      best = slot;
    }
  }
  return best;
}

static guint
choose_slot (const Entries *entries, const Entry *entry, const TpuBox *frame)
{
  guint best = find_free (entries, entry, G_MAXUINT, frame);
  gfloat least;

  if (best < N_SLOTS)
    return best;
  /* Where no slot has room, only one that is much less covered is worth a move. */
  best = entry->slot;
  least = measure_cover (entries, entry, best, 0, frame) / 2;
  for (guint slot = 0; least > 0 && slot < N_SLOTS; slot++) {
    gfloat cover = measure_cover (entries, entry, slot, 0, frame);

    if (cover < least) {
      least = cover;
      best = slot;
    }
  }
  return best;
}

static void
place (Entries *entries, Entry *entry, guint slot, const TpuBox *frame)
{
  entry->waited = slot == entry->slot ? entry->waited : 0;
  entry->slot = slot;
  entry->label.plate = locate (&entry->label, slot, frame);
  entry->is_placed = TRUE;
  tpu_box_index_add (entries->plates, entry - entries->at, &entry->label.plate);
}

/* Returns: which of @labels that is not @taken is of the same object as @old; @count for none */
static guint
find_again (const TpuLabel *old, const TpuLabel *labels, const gboolean *taken, guint count)
{
  gfloat most = SAME_OBJECT;
  guint best = count;

  for (guint i = 0; i < count; i++) {
    gfloat likeness;

    if (taken[i] || (old->track && labels[i].track != old->track))
      continue;
    likeness = old->track ? 1 : tpu_box_overlap (&old->object, &labels[i].object);
    if (likeness > most) {
      most = likeness;
      best = i;
    }
  }
  return best;
}

/* Makes @entries those of @labels, with what was known of them. Returns: how many were known */
static guint
follow (Entries *entries, const TpuLabel *labels, guint count)
{
  gboolean taken[MOST_ARRANGED] = { FALSE };
  guint n_known = 0;

  for (guint i = 0; i < entries->count; i++) {
    const Entry old = entries->at[i];
    guint index = find_again (&old.label, labels, taken, count);

    if (index < count) {
      entries->at[n_known++] = (Entry){ labels[index], index, old.slot, old.waited, FALSE };
      taken[index] = TRUE;
    }
  }
  entries->count = n_known;
  for (guint i = 0; i < count; i++) {
    if (!taken[i])
      entries->at[entries->count++] = (Entry){ .label = labels[i], .index = i };
  }
  return n_known;
}

void
tpu_arranger_place (TpuArranger *arranger, TpuLabel *labels, guint count, const TpuBox *frame)
{
  Entries *entries = &arranger->last;
  guint n_known = follow (entries, labels, MIN (count, MOST_ARRANGED));
  const Entry *end = entries->at + entries->count;

  entries->plates = tpu_box_index_new (frame, entries->count);
  entries->objects = tpu_box_index_new (frame, entries->count);
  for (guint i = 0; i < entries->count; i++)
    tpu_box_index_add (entries->objects, i, &entries->at[i].label.object);
  for (Entry *entry = entries->at; entry < end; entry++) {
    if (measure_cover (entries, entry, entry->slot, entry < entries->at + n_known ? 0 : CLEARANCE,
                       frame) == 0)
      place (entries, entry, entry->slot, frame);
  }
  for (Entry *entry = entries->at; entry < end; entry++) {
    if (!entry->is_placed)
      place (entries, entry, choose_slot (entries, entry, frame), frame);
  }
  for (Entry *entry = entries->at; entry < end; entry++) {
    guint better = find_free (entries, entry, rank (entries, entry, entry->slot, frame), frame);

    entry->waited = better < N_SLOTS ? entry->waited + 1 : 0;
    if (entry->waited > PATIENCE)
      place (entries, entry, better, frame);
    labels[entry->index] = entry->label;
  }
  for (guint i = entries->count; i < count; i++)
    labels[i].plate = locate (&labels[i], 0, frame);
  g_clear_pointer (&entries->plates, tpu_box_index_free);
  g_clear_pointer (&entries->objects, tpu_box_index_free);
}
