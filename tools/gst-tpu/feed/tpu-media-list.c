/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-media-list.h"

#include "store/tpu-address.h"
#include "tpu-source-name.h"
#include "tpu-usage.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The kinds of picture that libvips reads. */
static const gchar *const picture_extensions[] = {
  "avif", "heic", "jfif", "jpe", "jpeg", "jpg", "png", "tif", "tiff", "webp", NULL,
};

/* What GStreamer reads. Not "gif": version 1.22 never comes to the end of one, so each would cost
 * the whole timeout. */
static const gchar *const stream_extensions[] = {
  "3gp", "264", "265",  "asf", "avi",   "bmp",  "dv",  "exr",  "flv", "h264", "h265", "hevc", "ivf",
  "j2k", "jp2", "m2ts", "m4v", "mjpeg", "mjpg", "mkv", "mov",  "mp4", "mpeg", "mpg",  "mts",  "mxf",
  "ogv", "pbm", "pgm",  "pnm", "ppm",   "ts",   "vob", "webm", "wmv", "y4m",  NULL,
};

typedef struct {
  GPtrArray *list;
  TpuFileSet *read;
  TpuFileSet *copy_folder;
  GHashTable *names; /* of the URIs */
  guint n_left_out;
} Search;

static void
media_free (gpointer data)
{
  TpuMedia *media = data;

  g_free (media->name);
  g_free (media->uri);
  g_free (media->path);
  g_free (media->stem);
  g_free (media->copy);
  g_free (media->problem);
  g_free (media);
}

/* Returns: (transfer full): the last part of @path, without its extension */
static gchar *
get_stem (const gchar *path)
{
  g_autofree gchar *name = g_path_get_basename (path);
  gchar *dot = strrchr (name, '.');

  if (dot && dot != name)
    *dot = '\0';
  return tpu_name_make_safe (name);
}

/* @subfolder is where the copy goes. */
static TpuMedia *
add_file (Search *search, const gchar *path, const gchar *subfolder)
{
  g_autofree gchar *here = g_get_current_dir (), *stem = get_stem (path);
  g_autofree gchar *whole = g_build_filename (g_path_is_absolute (path) ? "" : here, path, NULL);
  TpuMedia *media = g_new0 (TpuMedia, 1);
  struct stat status;

  media->path = g_strdup (path);
  media->uri = g_filename_to_uri (whole, NULL, NULL);
  media->name = g_strdup (g_utf8_validate (path, -1, NULL) ? path : media->uri);
  media->stem = g_build_filename (subfolder, stem, NULL);
  if (stat (path, &status) != 0 || access (path, R_OK) != 0)
    media->problem =
        g_strconcat (g_strerror (errno), ". Check the path and its permissions.", NULL);
  else if (!S_ISREG (status.st_mode))
    media->problem = g_strdup ("It is not a regular file. A camera or a pipe needs a URI, such as "
                               "v4l2:///dev/video0 or fd://0.");
  else if (status.st_size == 0)
    media->problem = g_strdup ("It is empty. Copy it again.");
  tpu_file_set_add (search->read, whole);
  g_ptr_array_add (search->list, media);
  return media;
}

static gboolean
has_extension (const gchar *name, const gchar *const *extensions)
{
  const gchar *dot = strrchr (name, '.');
  g_autofree gchar *extension = g_ascii_strdown (dot ? dot + 1 : "", -1);

  return g_strv_contains (extensions, extension);
}

/* @seen keeps links from leading round in a circle. */
static void
add_folder (Search *search, const gchar *folder, const gchar *subfolder, TpuFileSet *seen)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GPtrArray) names = NULL;

  if (!tpu_file_set_add (seen, folder))
    return;
  if (!(names = tpu_folder_list (folder, &error))) {
    TpuMedia *media = add_file (search, folder, subfolder);

    g_free (media->problem);
    media->problem = g_strdup (error->message);
    return;
  }
  for (guint i = 0; i < names->len; i++) {
    g_autofree gchar *path = g_build_filename (folder, names->pdata[i], NULL);
    g_autofree gchar *below = g_build_filename (subfolder, names->pdata[i], NULL);

    if (g_file_test (path, G_FILE_TEST_IS_DIR)) {
      if (!tpu_file_set_contains (search->copy_folder, path))
        add_folder (search, path, below, seen);
    } else if (has_extension (names->pdata[i], picture_extensions) ||
               has_extension (names->pdata[i], stream_extensions)) {
      add_file (search, path, subfolder);
    } else {
      search->n_left_out++;
    }
  }
}

static void
add_uri (Search *search, const gchar *uri)
{
  TpuMedia *media = g_new0 (TpuMedia, 1);
  g_autofree gchar *stem = NULL;

  media->name = tpu_source_name_new (uri, search->names);
  media->uri = g_strdup (uri);
  stem = tpu_source_name_to_stem (media->name);
  media->stem = tpu_name_make_safe (stem);
  g_ptr_array_add (search->list, media);
}

static gboolean
add_word (Search *search, const gchar *word, GError **error)
{
  gboolean is_uri = !g_file_test (word, G_FILE_TEST_EXISTS) && g_uri_peek_scheme (word) &&
                    g_str_has_prefix (strchr (word, ':'), ":/");
  g_autofree gchar *path = is_uri ? g_filename_from_uri (word, NULL, NULL) : g_strdup (word);
  g_autoptr (TpuFileSet) seen = tpu_file_set_new ();
  guint before = search->list->len;
  TpuMedia *media;

  if (!path) {
    add_uri (search, word);
  } else if (!g_file_test (path, G_FILE_TEST_IS_DIR)) {
    media = add_file (search, path, "");
    /* It may be a camera's address, with a slip in its scheme. */
    if (!is_uri && !g_file_test (path, G_FILE_TEST_EXISTS) && tpu_address_detect (path)) {
      g_free (media->name);
      g_free (media->problem);
      media->name = tpu_address_show (path);
      media->problem = g_strdup ("It is no file, and no URI such as rtsp://HOST/PATH. It is not "
                                 "shown, since it may hold a password.");
    }
  } else if (tpu_file_set_contains (search->copy_folder, path)) {
    return tpu_set_usage_error (
        error, "The copies cannot go into a folder that is given as input. Name another one with "
               "--annotate, which may be inside it.");
  } else {
    add_folder (search, path, "", seen);
    if (search->list->len > before)
      return TRUE;
    media = add_file (search, path, "");
    g_free (media->problem);
    media->problem = g_strdup ("The folder has no file that is named as a picture or a video is, "
                               "such as .jpg or .mp4. Give the files themselves.");
  }
  return TRUE;
}

static gboolean
is_place_free (const TpuMedia *media, TpuFileSet *read, gboolean is_unmarked)
{
  for (TpuCopyKind kind = 0; kind < TPU_N_COPY_KINDS; kind++) {
    g_autofree gchar *path = tpu_media_get_copy_path (media, kind);

    if (tpu_file_set_contains (read, path) || !(is_unmarked || tpu_copy_may_replace (path, kind)))
      return FALSE;
  }
  return TRUE;
}

/* Returns: (transfer full) */
static gchar *
get_unmarked_stem (const TpuMedia *media)
{
  g_autofree gchar *name = tpu_source_name_new_unsafe (media->uri);
  g_autoptr (GUri) uri = g_uri_parse (name, G_URI_FLAGS_PARSE_RELAXED | G_URI_FLAGS_ENCODED, NULL);
  const gchar *path = uri ? g_uri_get_path (uri) : "", *host = uri ? g_uri_get_host (uri) : NULL;

  if (media->path)
    return g_strdup (media->stem);
  return path[strspn (path, "/")] ? get_stem (path) : tpu_name_make_safe (host ? host : "");
}

void
tpu_media_list_place_copies (GPtrArray *list, const gchar *folder, TpuFileSet *read,
                             guint n_unmarked)
{
  g_autoptr (GHashTable) taken = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (GHashTable) tried = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  for (guint i = 0; i < list->len; i++) {
    TpuMedia *media = list->pdata[i];
    gchar *own = i < n_unmarked ? get_unmarked_stem (media) : g_strdup (media->stem);
    guint n = GPOINTER_TO_UINT (g_hash_table_lookup (tried, own));

    while (!media->copy) {
      g_autofree gchar *stem = ++n == 1 ? g_strdup (own) : g_strdup_printf ("%s-%u", own, n);

      media->copy = g_build_filename (folder, stem, NULL);
      if (!g_hash_table_add (taken, tpu_name_fold (stem)) ||
          !is_place_free (media, read, i < n_unmarked))
        g_clear_pointer (&media->copy, g_free);
    }
    g_hash_table_insert (tried, own, GUINT_TO_POINTER (n));
  }
}

GPtrArray *
tpu_media_list_new (const gchar *const *words, const gchar *copy_folder, TpuFileSet *read,
                    guint *n_left_out, GError **error)
{
  g_autoptr (GPtrArray) list = g_ptr_array_new_with_free_func (media_free);
  g_autoptr (TpuFileSet) copies = tpu_file_set_new ();
  g_autoptr (GHashTable) names = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  Search search = { list, read, copies, .names = names };

  tpu_file_set_add (copies, copy_folder);
  for (; *words; words++) {
    if (!add_word (&search, *words, error))
      return NULL;
  }
  *n_left_out = search.n_left_out;
  return g_steal_pointer (&list);
}

gchar *
tpu_media_get_copy_path (const TpuMedia *media, TpuCopyKind kind)
{
  static const gchar *const ends[] = { ".png", ".jpg", ".mp4" };

  return g_strconcat (media->copy, ends[kind], NULL);
}

gboolean
tpu_media_is_fleeting (const TpuMedia *media)
{
  const gchar *scheme;

  if (media->path || media->problem)
    return FALSE;
  scheme = g_uri_peek_scheme (media->uri);
  return g_strcmp0 (scheme, "http") != 0 && g_strcmp0 (scheme, "https") != 0;
}

void
tpu_media_identify (const TpuMedia *media, TpuDigest *digest)
{
  tpu_digest_add_text (digest, "%s", media->name);
  if (media->path)
    tpu_digest_add_file (digest, media->path);
}

void
tpu_media_identify_unsafely (const TpuMedia *media, TpuDigest *digest)
{
  g_autofree gchar *name = media->path ? g_strdup (media->path) : NULL, *valid = NULL;

  if (!name)
    name = tpu_source_name_new_unsafe (media->uri);
  valid = g_utf8_make_valid (name, -1);
  tpu_digest_add_text (digest, "%s",
                       media->path && !g_str_equal (name, valid) ? media->uri : valid);
  if (media->path)
    tpu_digest_add_file (digest, media->path);
}

void
tpu_media_identify_copies (const TpuMedia *media, TpuDigest *digest)
{
  for (TpuCopyKind kind = 0; media->copy && kind < TPU_N_COPY_KINDS; kind++) {
    g_autofree gchar *path = tpu_media_get_copy_path (media, kind);

    tpu_digest_add_file (digest, path);
  }
}

gboolean
tpu_media_may_be_picture (const TpuMedia *media)
{
  return media->path && !media->problem && !has_extension (media->path, stream_extensions);
}

gboolean
tpu_media_is_motion_jpeg (const TpuMedia *media)
{
  return has_extension (media->uri, (const gchar *[]){ "mjpeg", "mjpg", NULL });
}
