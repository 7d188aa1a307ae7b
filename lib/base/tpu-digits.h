/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Numbers as the digits that printf gives, several times as fast, and the same in every locale.
 * Only tpu-json-writer.c includes this, so that all of it is inlined there.
 *
 * Each write_*() function takes a number that is finite and not negative. It may spoil MAX_NUMBER
 * bytes at @out, adds no terminator, and returns the end of its text. */

#pragma once

#include <float.h>
#include <glib.h>
#include <math.h>
#include <string.h>

G_BEGIN_DECLS

/* The longest number is G_MAXFLOAT with nine decimals. */
#define MAX_NUMBER 64
#define MAX_DIGITS 9

/* Every power of ten that it can take to bring a float to MAX_DIGITS digits. */
static const gdouble all_powers[] = {
  1e-45, 1e-44, 1e-43, 1e-42, 1e-41, 1e-40, 1e-39, 1e-38, 1e-37, 1e-36, 1e-35, 1e-34, 1e-33,
  1e-32, 1e-31, 1e-30, 1e-29, 1e-28, 1e-27, 1e-26, 1e-25, 1e-24, 1e-23, 1e-22, 1e-21, 1e-20,
  1e-19, 1e-18, 1e-17, 1e-16, 1e-15, 1e-14, 1e-13, 1e-12, 1e-11, 1e-10, 1e-9,  1e-8,  1e-7,
  1e-6,  1e-5,  1e-4,  1e-3,  1e-2,  1e-1,  1e0,   1e1,   1e2,   1e3,   1e4,   1e5,   1e6,
  1e7,   1e8,   1e9,   1e10,  1e11,  1e12,  1e13,  1e14,  1e15,  1e16,  1e17,  1e18,  1e19,
  1e20,  1e21,  1e22,  1e23,  1e24,  1e25,  1e26,  1e27,  1e28,  1e29,  1e30,  1e31,  1e32,
  1e33,  1e34,  1e35,  1e36,  1e37,  1e38,  1e39,  1e40,  1e41,  1e42,  1e43,  1e44,  1e45,
  1e46,  1e47,  1e48,  1e49,  1e50,  1e51,  1e52,  1e53
};
static const gdouble *const powers_of_ten = all_powers + 45;

/* A float has 24 significant bits, and ten to the power of 0 up to this has at most 28. A double
 * therefore holds their product exactly, and rounding it gives the digits that printf would. */
#define MOST_EXACT_POWER 12

#define EIGHT_DIGITS 100000000
#define EIGHT_ZEROS G_GUINT64_CONSTANT (0x3030303030303030)

/* Returns: the eight digits of @number, one in each byte, the first in the lowest. It is split into
 * halves, quarters and eighths, and each division is a multiplication of all parts at once. */
static inline guint64
spread_digits (guint32 number)
{
  guint64 halves = number / 10000 | (guint64) (number % 10000) << 32;
  guint64 hundreds = halves * 10486 >> 20 & G_GUINT64_CONSTANT (0x7f0000007f);
  guint64 quarters = hundreds | (halves - 100 * hundreds) << 16;
  guint64 tens = quarters * 103 >> 10 & G_GUINT64_CONSTANT (0xf000f000f000f);

  return tens | (quarters - 10 * tens) << 8;
}

/* Writes the last @count of the eight @digits, and may spoil the rest of eight bytes.
 * Returns: their end */
static inline gchar *
write_digits (gchar *out, guint64 digits, guint count)
{
  guint64 text = GUINT64_TO_LE ((digits | EIGHT_ZEROS) >> 8 * (8 - count) % 64);

  memcpy (out, &text, sizeof text);
  return out + count;
}

static inline gchar *
write_short (gchar *out, guint32 number)
{
  guint64 digits;

  /* Most numbers are this small, and their length is found without waiting for their digits. */
  if (number < 1000) {
    guint64 hundreds = number * 41 >> 12, tens = number * 205 >> 11;

    digits = hundreds << 40 | (tens - 10 * hundreds) << 48 | (number - 10 * tens) << 56;
    return write_digits (out, digits, 1 + (number >= 10) + (number >= 100));
  }
  digits = spread_digits (number);
  return write_digits (out, digits, 8 - __builtin_ctzll (digits) / 8);
}

static inline gchar *
write_unsigned (gchar *out, guint64 number)
{
  guint64 high = number / EIGHT_DIGITS;

  if (high == 0)
    return write_short (out, number);
  if (high < EIGHT_DIGITS)
    out = write_short (out, high);
  else
    out = write_digits (write_short (out, high / EIGHT_DIGITS), spread_digits (high % EIGHT_DIGITS),
                        8);
  return write_digits (out, spread_digits (number % EIGHT_DIGITS), 8);
}

/* For the rare numbers whose digits a double cannot give. */
G_GNUC_UNUSED static gchar *
write_printed (gchar *out, gdouble size, guint precision, gchar conversion)
{
  const gchar format[] = { '%', '.', (gchar) ('0' + precision), conversion, '\0' };

  return strchr (g_ascii_formatd (out, MAX_NUMBER, format, size), '\0');
}

/* As rint(), which is a call on some CPUs, for a @size below 2^52. */
static inline gdouble
round_to_even (gdouble size)
{
  gdouble whole = size + 0x1p52;

  return whole - 0x1p52;
}

/* As "%.*f", for a @size that was a float. */
static inline gchar *
write_fixed (gchar *out, gdouble size, guint decimals)
{
  gdouble scaled = size * powers_of_ten[decimals];
  gint64 units, one = (gint64) powers_of_ten[decimals];

  if (scaled >= 0x1p52)
    return write_printed (out, size, decimals, 'f');
  units = (gint64) round_to_even (scaled);
  out = write_unsigned (out, units / one);
  *out = '.';
  out += decimals > 0;
  if (decimals > 8)
    *out++ = (gchar) ('0' + units % one / EIGHT_DIGITS);
  return write_digits (out, spread_digits (units % one % EIGHT_DIGITS), MIN (decimals, 8));
}

/* Returns: the power of ten of the first digit of @size, which is finite and above zero */
static inline gint
find_exponent (gdouble size)
{
  guint64 bits;
  gint exponent;

  memcpy (&bits, &size, sizeof bits);
  /* The factor is log10 (2). */
  exponent = ((gint) (bits >> 52) - 1023) * 78913 >> 18;
  return exponent + (size >= powers_of_ten[exponent + 1]);
}

/* The digits of a real number: one that is not zero, and up to sixteen more. */
typedef struct {
  guint first;
  guint64 rest[2]; /* as from spread_digits() */
  gint exponent;   /* of @first */
} Digits;

/* Writes @digits as "%g" does for @precision, without their last zeros. Returns: their end */
G_ALWAYS_INLINE static inline gchar *
write_significant (gchar *out, Digits digits, gint precision)
{
  gboolean with_exponent = digits.exponent < -4 || digits.exponent >= precision;
  gint n_rest = digits.rest[1]   ? 16 - __builtin_clzll (digits.rest[1]) / 8
                : digits.rest[0] ? 8 - __builtin_clzll (digits.rest[0]) / 8
                                 : 0;
  gint before = with_exponent ? 0 : digits.exponent; /* how many of the rest precede the point */

  if (before < 0) {
    write_digits (out, 0, 8);
    out[1] = '.';
    out += 1 - before;
  }
  *out++ = (gchar) ('0' + digits.first);
  write_digits (write_digits (out, digits.rest[0], 8), digits.rest[1], 8);
  if (before < 0)
    return out + n_rest;

  out[before] = '.';
  if (before < 8)
    write_digits (write_digits (out + before + 1, digits.rest[0], 8 - before), digits.rest[1], 8);
  else
    write_digits (out + before + 1, digits.rest[1], 16 - before);
  out += n_rest > before ? n_rest + 1 : before;
  if (with_exponent) {
    *out++ = 'e';
    *out++ = digits.exponent < 0 ? '-' : '+';
    *out++ = (gchar) ('0' + ABS (digits.exponent) / 10);
    *out++ = (gchar) ('0' + ABS (digits.exponent) % 10);
  }
  return out;
}

/* As "%.*g", for a @size that was a float. */
static inline gchar *
write_float (gchar *out, gdouble size, guint digits)
{
  gdouble scaled, rounded;
  gint exponent, power;
  guint32 units;

  if (size == 0)
    return write_short (out, 0);
  exponent = find_exponent (size);
  power = (gint) digits - 1 - exponent;
  scaled = size * powers_of_ten[power];
  rounded = round_to_even (scaled);
  /* An inexact product that is this near to a half could be rounded the wrong way. */
  if (G_UNLIKELY (fabs (scaled - rounded) > 0.499999) && (power < 0 || power > MOST_EXACT_POWER))
    return write_printed (out, size, digits, 'g');
  units = (guint32) (rounded * powers_of_ten[MAX_DIGITS - digits]);
  if (units == 10 * EIGHT_DIGITS) {
    units = EIGHT_DIGITS;
    exponent++;
  }
  return write_significant (
      out, (Digits){ units / EIGHT_DIGITS, { spread_digits (units % EIGHT_DIGITS) }, exponent },
      (gint) digits);
}

/* Sets the seventeen @digits of @size exactly, by the product of its bits and a power of five.
 * Returns: FALSE if that product would not fit 128 bits, or the compiler has no such numbers */
static inline gboolean
find_double_digits (gdouble size, Digits *digits)
{
#ifdef __SIZEOF_INT128__
  static const guint64 fives[] = { 1,
                                   5,
                                   25,
                                   125,
                                   625,
                                   3125,
                                   15625,
                                   78125,
                                   390625,
                                   1953125,
                                   9765625,
                                   48828125,
                                   244140625,
                                   1220703125,
                                   6103515625,
                                   30517578125,
                                   152587890625,
                                   762939453125,
                                   3814697265625,
                                   19073486328125,
                                   95367431640625,
                                   476837158203125,
                                   2384185791015625,
                                   11920928955078125,
                                   59604644775390625,
                                   298023223876953125,
                                   1490116119384765625,
                                   7450580596923828125 };
  __uint128_t product;
  guint64 bits, units, high;
  gint power, shift;

  if (!(size > 1e-11 && size < 1e15))
    return FALSE;
  memcpy (&bits, &size, sizeof bits);
  digits->exponent = find_exponent (size);
  /* The table's entry for a small power of ten may be a little less than that power. */
  if (digits->exponent < 0 && size == powers_of_ten[digits->exponent])
    return FALSE;
  power = DBL_DECIMAL_DIG - 1 - digits->exponent;
  shift = 1075 - (gint) (bits >> 52) - power;
  product = (__uint128_t) (bits << 12 >> 12 | G_GUINT64_CONSTANT (1) << 52) * fives[power];
  product += (G_GUINT64_CONSTANT (1) << (shift - 1)) - 1 + ((guint64) product >> shift & 1);
  units = product >> shift;
  high = units / EIGHT_DIGITS;
  digits->first = high / EIGHT_DIGITS;
  digits->rest[0] = spread_digits (high % EIGHT_DIGITS);
  digits->rest[1] = spread_digits (units % EIGHT_DIGITS);
  return digits->first < 10;
#else
  return FALSE;
#endif
}

/* As "%.17g", but with ".0" after a whole number. */
static inline gchar *
write_double (gchar *out, gdouble size)
{
  gboolean is_whole = TRUE;
  Digits digits;

  if (find_double_digits (size, &digits)) {
    out = write_significant (out, digits, DBL_DECIMAL_DIG);
    is_whole = size == (gdouble) (gint64) size;
  } else if (size == 0) {
    *out++ = '0';
  } else {
    is_whole = !strpbrk (g_ascii_dtostr (out, MAX_NUMBER, size), ".e");
    out += strlen (out);
  }
  out[0] = '.';
  out[1] = '0';
  return is_whole ? out + 2 : out;
}

G_END_DECLS
