/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-mock.h"

#include "tpu-mock-spot.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define ELEMENT_SIZE (MOCK_SIDE * MOCK_SIDE * 3)
/* The runs that are remembered, so that a soak does not grow by them. */
#define MAX_RUNS 1000

struct _TpuInstance {
  const gchar *backend, *device;
  gint64 batch;
  guint threads;
  gboolean echo, detects, finds_spot, reads_middle;
  gfloat gain, drift;
};

static const TpuHost *host;
static GMutex lock;
static GCond changed;
static GArray *runs;
static gboolean twin_has_library;
static gboolean holding, holding_loads, allowed[256], failing[256];
static guint free_loads_left;
static MockCounts counts;

static void
unlock_and_tell (void)
{
  g_cond_broadcast (&changed);
  g_mutex_unlock (&lock);
}

void
mock_install (void)
{
  if (runs)
    return;
  g_setenv ("GST_TPU_BACKEND_PATH", MOCK_DIR, TRUE);
  runs = g_array_new (FALSE, FALSE, sizeof (MockRun));
}

void
mock_install_twin (gboolean has_library)
{
  mock_install ();
  g_setenv ("GST_TPU_BACKEND_PATH", MOCK_DIR G_SEARCHPATH_SEPARATOR_S MOCK_DIR "/twin", TRUE);
  twin_has_library = has_library;
}

void
mock_hold (void)
{
  g_mutex_lock (&lock);
  holding = TRUE;
  memset (allowed, 0, sizeof allowed);
  g_array_set_size (runs, 0);
  unlock_and_tell ();
}

void
mock_allow (guint8 tag, gboolean fail)
{
  g_mutex_lock (&lock);
  allowed[tag] = TRUE;
  failing[tag] = fail;
  unlock_and_tell ();
}

void
mock_allow_all (void)
{
  g_mutex_lock (&lock);
  holding = FALSE;
  unlock_and_tell ();
}

MockRun
mock_wait_for_run (guint index)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  while (runs->len <= index)
    g_cond_wait (&changed, &lock);
  return g_array_index (runs, MockRun, index);
}

guint
mock_count_runs (void)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  return runs->len;
}

void
mock_hold_loads (gboolean hold, guint free_loads)
{
  g_mutex_lock (&lock);
  holding_loads = hold;
  free_loads_left = free_loads;
  unlock_and_tell ();
}

void
mock_wait_for_loading (guint count)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  while (counts.loading < count)
    g_cond_wait (&changed, &lock);
}

MockCounts
mock_get_counts (void)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  return counts;
}

static gboolean
has_word (GBytes *model, const gchar *word)
{
  gsize size;
  const gchar *text = g_bytes_get_data (model, &size);

  return g_strstr_len (text, size, word) != NULL;
}

static guint
probe (GBytes *model)
{
  return g_bytes_get_size (model) >= 4 && memcmp (g_bytes_get_data (model, NULL), "MOCK", 4) == 0
             ? G_MAXUINT
             : 0;
}

static gboolean
list_devices (TpuDeviceFunc func, gpointer user_data, GError **error)
{
  func (&(TpuDeviceInfo){ "cpu", "cpu", "Mock 1", .flags = TPU_DEVICE_SHARES_CPU }, user_data);
  func (&(TpuDeviceInfo){ "mock:0", "npu", .version = "Mock 1" }, user_data);
  func (&(TpuDeviceInfo){ "mock:1", "npu", .version = "Mock 1" }, user_data);
  return TRUE;
}

static gboolean
list_twin_devices (TpuDeviceFunc func, gpointer user_data, GError **error)
{
  if (!twin_has_library) {
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_BACKEND, "The twin has no library.");
    return FALSE;
  }
  func (&(TpuDeviceInfo){ "twin:gpu", "gpu", .version = "Twin 1" }, user_data);
  func (&(TpuDeviceInfo){ "twin:cpu", "cpu", "Twin 1", .flags = TPU_DEVICE_SHARES_CPU }, user_data);
  func (&(TpuDeviceInfo){ "mock:1", "npu", .version = "Twin 1" }, user_data);
  return TRUE;
}

static gboolean
is_safe_option (const gchar *name)
{
  return g_str_equal (name, "colour");
}

static gfloat
get_number (const TpuLoadSettings *settings, const gchar *name, gfloat usual)
{
  const gchar *text = g_hash_table_lookup (settings->options, name);

  return text ? (gfloat) g_ascii_strtod (text, NULL) : usual;
}

static TpuInstance *
load (const TpuLoadSettings *settings, GError **error)
{
  const gchar *colour = g_hash_table_lookup (settings->options, "colour");
  TpuInstance *instance;

  if (has_word (settings->model, "broken")) {
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_MODEL, "The mock's model is broken.");
    return NULL;
  }
  instance = g_new (TpuInstance, 1);
  *instance = (TpuInstance){ "mock",
                             g_intern_string (settings->device),
                             has_word (settings->model, "batch")  ? TPU_DIM_FREE
                             : has_word (settings->model, "four") ? 4
                                                                  : 1,
                             settings->threads,
                             has_word (settings->model, "echo"),
                             has_word (settings->model, "boxes"),
                             has_word (settings->model, "spot"),
                             has_word (settings->model, "middle"),
                             get_number (settings, "gain", 1),
                             get_number (settings, "drift", 0) };
  if (has_word (settings->model, "chatty"))
    puts ("The mock has loaded.");
  g_mutex_lock (&lock);
  if (free_loads_left > 0) {
    free_loads_left--;
  } else {
    counts.loading++;
    g_cond_broadcast (&changed);
    while (holding_loads)
      g_cond_wait (&changed, &lock);
    counts.loading--;
  }
  counts.loads++;
  counts.side_files = settings->side_files ? g_hash_table_size (settings->side_files) : 0;
  counts.with_sibling += settings->sibling != NULL;
  counts.load_nice = getpriority (PRIO_PROCESS, gettid ());
  g_strlcpy (counts.options, colour ? colour : "", sizeof counts.options);
  unlock_and_tell ();
  return instance;
}

static TpuInstance *
load_twin (const TpuLoadSettings *settings, GError **error)
{
  TpuInstance *instance = load (settings, error);

  if (!instance)
    return NULL;
  instance->backend = "twin";
  instance->echo |= has_word (settings->model, "differs");
  return instance;
}

static void
add_layer (GArray *layers, const gchar *name, TpuDataType type, TpuShape shape)
{
  TpuLayer layer = { g_intern_string (name), type, shape, .batched = shape.dims[0] < 0 };

  g_array_append_val (layers, layer);
}

static gboolean
describe (TpuInstance *instance, TpuSignature *signature, GError **error)
{
  gint64 batch = instance->batch, side = instance->finds_spot ? TPU_DIM_FREE : MOCK_SIDE;

  add_layer (signature->inputs, "image", TPU_TYPE_UINT8, (TpuShape){ 4, { batch, side, side, 3 } });
  if (instance->finds_spot) {
    add_layer (signature->outputs, "rows", TPU_TYPE_FLOAT32,
               (TpuShape){ 3, { batch, 1, MOCK_SPOT_COLUMNS } });
    return TRUE;
  }
  add_layer (signature->outputs, "scores", TPU_TYPE_FLOAT32, (TpuShape){ 2, { batch, 3 } });
  if (instance->echo)
    add_layer (signature->outputs, "echo", TPU_TYPE_UINT8, (TpuShape){ 2, { batch, 1 } });
  if (instance->detects) {
    add_layer (signature->outputs, "boxes", TPU_TYPE_FLOAT32, (TpuShape){ 3, { batch, 3, 4 } });
    add_layer (signature->outputs, "classes", TPU_TYPE_FLOAT32, (TpuShape){ 2, { batch, 3 } });
  }
  return TRUE;
}

static gboolean
wait_for_turn (TpuRun *run, const MockRun *record)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  /* A program that merely loads the module keeps no record. */
  if (runs && runs->len < MAX_RUNS)
    g_array_append_vals (runs, record, 1);
  g_cond_broadcast (&changed);
  while (holding && !allowed[record->tags[0]] && !host->is_cancelled (run))
    g_cond_wait (&changed, &lock);
  return !failing[record->tags[0]] && !host->is_cancelled (run);
}

/* Three objects of three classes, one above the other, which move to the right as the tag rises. */
static void
write_objects (TpuRun *run, const guint8 *pixels, gint64 batch)
{
  gsize size;
  gfloat *boxes = host->get_output (run, 1, &(TpuShape){ 3, { batch, 3, 4 } }, &size, NULL);
  gfloat *classes = host->get_output (run, 2, &(TpuShape){ 2, { batch, 3 } }, &size, NULL);

  for (gint64 i = 0; i < batch * 3; i++) {
    gint64 row = i % 3;
    guint8 tag = pixels[i / 3 * ELEMENT_SIZE];
    gfloat top = row / 3.f, left = tag / 320.f;

    memcpy (&boxes[i * 4], (gfloat[]){ top, left, top + 0.3f, left + 0.2f }, 4 * sizeof (gfloat));
    classes[i] = row;
  }
}

static void
write_spots (TpuRun *run)
{
  const gint64 *dims = run->inputs[0].shape.dims;
  const guint8 *pixels = run->inputs[0].data;
  gsize size;
  gfloat *rows =
      host->get_output (run, 0, &(TpuShape){ 3, { dims[0], 1, MOCK_SPOT_COLUMNS } }, &size, NULL);

  for (gint64 i = 0; i < dims[0]; i++)
    mock_find_spot (pixels + i * dims[1] * dims[2] * 3, dims[2], dims[1],
                    rows + i * MOCK_SPOT_COLUMNS);
}

static gboolean
run_model (TpuInstance *instance, TpuRun *run, GError **error)
{
  const guint8 *pixels = run->inputs[0].data;
  gint64 batch = run->inputs[0].shape.dims[0];
  MockRun record = { .batch = batch,
                     .backend = instance->backend,
                     .device = instance->device,
                     .threads = instance->threads,
                     .input = pixels,
                     .wants_scores = run->wanted[0],
                     .nice = getpriority (PRIO_PROCESS, gettid ()) };
  gfloat *scores = NULL;
  guint8 *echo = NULL;
  gsize size;

  for (gint64 i = 0; i < MIN (batch, (gint64) G_N_ELEMENTS (record.tags)); i++)
    record.tags[i] = pixels[i * (run->inputs[0].size / batch)];
  if (!wait_for_turn (run, &record)) {
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_FAILED, "The mock was told to fail.");
    return FALSE;
  }

  if (instance->finds_spot) {
    write_spots (run);
    return TRUE;
  }
  if (instance->reads_middle)
    pixels += (MOCK_SIDE + 1) * MOCK_SIDE / 2 * 3;
  if (run->wanted[0])
    scores = host->get_output (run, 0, &(TpuShape){ 2, { batch, 3 } }, &size, NULL);
  if (instance->detects)
    write_objects (run, pixels, batch);
  if (instance->echo && run->wanted[1])
    echo = host->get_output (run, 1, &(TpuShape){ 2, { batch, 1 } }, &size, NULL);
  for (gint64 i = 0; i < batch; i++) {
    for (guint channel = 0; scores && channel < 3; channel++)
      scores[i * 3 + channel] = pixels[i * ELEMENT_SIZE + channel] / 255.f * instance->gain;
    if (echo)
      echo[i] = pixels[i * ELEMENT_SIZE];
  }
  instance->gain += instance->drift;
  return TRUE;
}

static void
cancel (TpuInstance *instance)
{
  g_mutex_lock (&lock);
  unlock_and_tell ();
}

static void
unload (TpuInstance *instance)
{
  g_mutex_lock (&lock);
  counts.unloads++;
  unlock_and_tell ();
  g_free (instance);
}

const TpuBackend *
tpu_backend_entry (const TpuHost *given)
{
  static const TpuBackend backend = {
    .abi_version = TPU_BACKEND_ABI,
    .name = "mock",
    .format = "Mock",
    .probe = probe,
    .list_devices = list_devices,
    .is_safe_option = is_safe_option,
    .load = load,
    .describe = describe,
    .run = run_model,
    .cancel = cancel,
    .unload = unload,
  };

  host = given;
  return &backend;
}

const TpuBackend *
mock_get_twin (const TpuHost *given)
{
  static const TpuBackend backend = {
    .abi_version = TPU_BACKEND_ABI,
    .name = "twin",
    .format = "Mock",
    .rank = 1,
    .probe = probe,
    .list_devices = list_twin_devices,
    .load = load_twin,
    .describe = describe,
    .run = run_model,
    .cancel = cancel,
    .unload = unload,
  };

  host = given;
  return &backend;
}
