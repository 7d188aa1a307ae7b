/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test-allocations.h"

#include <errno.h>
#include <unistd.h>

static gint least = G_MAXINT, count;

static void
note (size_t size)
{
  if (size >= (size_t) g_atomic_int_get (&least))
    g_atomic_int_inc (&count);
}

void
watch_allocations (gint size)
{
  g_atomic_int_set (&least, size);
  g_atomic_int_set (&count, 0);
}

gint
count_allocations (void)
{
  return g_atomic_int_get (&count);
}

guint64
count_others_cpu (void)
{
  g_autoptr (GDir) tasks = g_dir_open ("/proc/self/task", 0, NULL);
  const gchar *id;
  guint64 sum = 0;

  while (tasks && (id = g_dir_read_name (tasks))) {
    g_autofree gchar *path = g_build_filename ("/proc/self/task", id, "schedstat", NULL);
    g_autofree gchar *text = NULL;

    if (g_ascii_strtoll (id, NULL, 10) != gettid () &&
        g_file_get_contents (path, &text, NULL, NULL))
      sum += g_ascii_strtoull (text, NULL, 10);
  }
  return sum;
}

/* The names are the C library's and the sanitizer's. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)
#ifdef __SANITIZE_ADDRESS__
void __sanitizer_malloc_hook (const volatile void *memory, size_t size);

void
__sanitizer_malloc_hook (const volatile void *memory, size_t size)
{
  note (size);
}
#else
void *__libc_malloc (size_t size);
void *__libc_calloc (size_t n, size_t size);
void *__libc_realloc (void *memory, size_t size);
void *__libc_memalign (size_t alignment, size_t size);

void *
malloc (size_t size)
{
  note (size);
  return __libc_malloc (size);
}

void *
calloc (size_t n, size_t size)
{
  note (n * size);
  return __libc_calloc (n, size);
}

void *
realloc (void *memory, size_t size)
{
  note (size);
  return __libc_realloc (memory, size);
}

void *
aligned_alloc (size_t alignment, size_t size)
{
  note (size);
  return __libc_memalign (alignment, size);
}

int
posix_memalign (void **memory, size_t alignment, size_t size)
{
  return (*memory = aligned_alloc (alignment, size)) ? 0 : ENOMEM;
}
#endif
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)
