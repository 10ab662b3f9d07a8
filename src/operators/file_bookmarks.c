#include "operators/file_bookmarks.h"

#include "base/clock.h"
#include "base/pack.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <xxhash.h>

enum {
    BOOKMARK_VERSION = 2,
    FLAG_VERSION_1 = 1,
    FLAG_ABANDONED = 2,
    FLAG_PADDED = 4,
    FLAG_CR_ONLY = 8,
};

struct key {
    char bytes[2 + 2 * sizeof(uint64_t)];
    size_t size;
};

static struct key key_of(struct file_identity identity, bool retired)
{
    const uint64_t numbers[] = {htole64(identity.inode), htole64(identity.birth)};
    struct key key = {"f", 1 + sizeof numbers + retired};
    memcpy(key.bytes + 1, numbers, sizeof numbers);
    key.bytes[1 + sizeof numbers] = 'r';
    return key;
}

static struct bookmark *add(struct bookmarks *b, struct file_identity identity, bool retired)
{
    struct key key = key_of(identity, retired);
    struct bookmark *m = map_add(&b->all, (struct slice){key.bytes, key.size}, sizeof *m);
    m->identity = identity;
    m->retired = retired;
    return m;
}

struct bookmark *bookmarks_add(struct bookmarks *b, struct file_identity identity)
{
    return add(b, identity, false);
}

struct bookmark *bookmarks_find(const struct bookmarks *b, struct file_identity identity)
{
    struct key key = key_of(identity, false);
    return map_find(&b->all, (struct slice){key.bytes, key.size});
}

void bookmark_set_mark(struct bookmark *m, struct split_mark mark)
{
    m->columns.size = 0;
    buf_add(&m->columns, mark.dialect.columns);
    m->mark = mark;
    m->mark.dialect.columns = buf_slice(&m->columns);
}

void bookmark_set_path(struct bookmark *m, const char *path)
{
    char *copy = mem_string(path);
    free(m->path);
    m->path = copy;
    m->volume = bookmark_volume(copy);
}

void bookmark_inherit(struct bookmark *m, const struct bookmark *from)
{
    bookmark_set_mark(m, from->mark);
    m->format = from->format;
    m->print = from->print;
    m->written = from->written;
    m->is_version_1 = from->is_version_1;
    m->modified = 0;
}

uint64_t bookmark_volume(const char *path)
{
    char *place = mem_string(path);
    struct statfs facts;
    int result = 0;
    while ((result = statfs(place, &facts)) < 0 && errno == ENOENT && strlen(place) > 1) {
        char *above = file_folder(place);
        free(place);
        place = above;
    }
    free(place);
    return result < 0
               ? 0
               : XXH3_64bits_withSeed(&facts.f_fsid, sizeof facts.f_fsid, (uint64_t)facts.f_type);
}

static void unpack_additions(struct unpacker *u, struct bookmark *m, struct split_mark *mark)
{
    m->left = (int64_t)unpack_u64(u);
    m->volume = unpack_u64(u);
    m->pattern = unpack_u64(u);
    m->size = (int64_t)unpack_u64(u);
    m->verified = (int64_t)unpack_u64(u);
    m->written = (int64_t)unpack_u64(u);
    m->print.tail = unpack_u64(u);
    m->print.crc = unpack_u32(u);
    uint32_t flags = unpack_u32(u);
    m->is_version_1 = flags & FLAG_VERSION_1;
    m->abandoned = flags & FLAG_ABANDONED;
    mark->dialect.padded = flags & FLAG_PADDED;
    mark->dialect.cr_only = flags & FLAG_CR_ONLY;
    m->format = (enum format)unpack_u32(u);
    mark->encoding = (enum encoding)unpack_u32(u);
    mark->dialect.delimiter = (char)unpack_u32(u);
    mark->dialect.required = unpack_u32(u);
    mark->dialect.columns = unpack_slice(u);
    struct slice path = unpack_slice(u);
    free(m->path);
    m->path = path.data ? slice_string(path) : NULL;
}

static bool load_one(void *context, struct slice key, struct slice value)
{
    struct bookmarks *b = context;
    if (!slice_starts_with(key, SLICE_LITERAL("f")))
        return false;
    struct unpacker u = {.rest = slice_from(key, 1)};
    struct file_identity identity = {.inode = unpack_u64(&u)};
    identity.birth = unpack_u64(&u);
    struct bookmark *m = add(b, identity, u.rest.size > 0);
    u = (struct unpacker){.rest = value};
    uint32_t version = unpack_u32(&u);
    struct split_mark mark = {.offset = (int64_t)unpack_u64(&u)};
    mark.lines = (int64_t)unpack_u64(&u);
    mark.nesting = (int)unpack_u32(&u);
    m->size = m->print.size = (int64_t)unpack_u64(&u);
    m->print.head = unpack_u64(&u);
    m->modified = (int64_t)unpack_u64(&u);
    m->is_version_1 = version == 1;
    if (version == BOOKMARK_VERSION)
        unpack_additions(&u, m, &mark);
    bookmark_set_mark(m, mark);
    b->loaded &= (version == 1 || version == BOOKMARK_VERSION) && !u.overrun;
    return false;
}

bool bookmarks_load(struct bookmarks *b, struct error *err)
{
    if (b->loaded)
        return true;
    b->loaded = true;
    struct sweep sweep = {.one_shard = true};
    host_sweep(b->host, SPACE_OPERATOR, &sweep, SIZE_MAX, load_one, b);
    buf_free(&sweep.next);
    return b->loaded || error_set(err, "its bookmarks are from a newer etlctl; use that one");
}

static void put(struct bookmarks *b, const struct bookmark *m, struct slice value)
{
    struct key key = key_of(m->identity, m->retired);
    host_put(b->host, NULL, SPACE_OPERATOR, (struct slice){key.bytes, key.size}, value);
}

void bookmarks_save(struct bookmarks *b, const struct bookmark *m)
{
    const struct dialect *d = &m->mark.dialect;
    struct buf out = {0};
    pack_u32(&out, BOOKMARK_VERSION);
    pack_u64(&out, (uint64_t)m->mark.offset);
    pack_u64(&out, (uint64_t)m->mark.lines);
    pack_u32(&out, (uint32_t)m->mark.nesting);
    pack_u64(&out, (uint64_t)m->print.size);
    pack_u64(&out, m->print.head);
    pack_u64(&out, (uint64_t)m->modified);
    pack_u64(&out, (uint64_t)m->left);
    pack_u64(&out, m->volume);
    pack_u64(&out, m->pattern);
    pack_u64(&out, (uint64_t)m->size);
    pack_u64(&out, (uint64_t)m->verified);
    pack_u64(&out, (uint64_t)m->written);
    pack_u64(&out, m->print.tail);
    pack_u32(&out, m->print.crc);
    pack_u32(&out, (m->is_version_1 ? FLAG_VERSION_1 : 0) | (m->abandoned ? FLAG_ABANDONED : 0) |
                       (d->padded ? FLAG_PADDED : 0) | (d->cr_only ? FLAG_CR_ONLY : 0));
    pack_u32(&out, m->format);
    pack_u32(&out, m->mark.encoding);
    pack_u32(&out, (unsigned char)d->delimiter);
    pack_u32(&out, d->required);
    pack_slice(&out, d->columns);
    pack_slice(&out, m->path ? slice_of(m->path) : SLICE_NONE);
    put(b, m, buf_slice(&out));
    buf_free(&out);
}

static void release(struct bookmark *m)
{
    free(m->path);
    buf_free(&m->columns);
}

void bookmarks_remove(struct bookmarks *b, struct bookmark *m)
{
    struct key key = key_of(m->identity, m->retired);
    put(b, m, SLICE_NONE);
    release(m);
    map_remove(&b->all, (struct slice){key.bytes, key.size});
}

void bookmarks_retire(struct bookmarks *b, struct bookmark *m)
{
    struct bookmark *old = add(b, m->identity, true);
    bookmark_inherit(old, m);
    bookmark_set_path(old, m->path);
    old->pattern = m->pattern;
    old->left = clock_wall();
    old->abandoned = false;
    bookmarks_save(b, old);
    bookmark_inherit(m, &(struct bookmark){0});
    bookmarks_save(b, m);
}

void bookmarks_free(struct bookmarks *b)
{
    size_t cursor = 0;
    struct slice key;
    for (struct bookmark *m; (m = map_next(&b->all, &cursor, &key));)
        release(m);
    map_free(&b->all);
}
