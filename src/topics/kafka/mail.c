#include "topics/kafka/mail.h"

#include "base/pack.h"

enum {
    MAIL_FORMAT = 1
};

void mail_pack_request(struct buf *out, const struct request_record *request)
{
    out->size = 0;
    pack_u32(out, MAIL_FORMAT);
    pack_u64(out, request->id);
    pack_u64(out, (uint64_t)request->expires);
    pack_slice(out, request->body);
}

void mail_pack_reply(struct buf *out, const struct reply_record *reply)
{
    out->size = 0;
    pack_u32(out, MAIL_FORMAT);
    pack_u64(out, reply->id);
    pack_u32(out, reply->total);
    pack_slice(out, reply->shards);
    pack_slice(out, reply->body);
}

bool mail_unpack_request(struct slice value, struct request_record *request)
{
    struct unpacker u = {.rest = value};
    uint32_t format = unpack_u32(&u);
    request->id = unpack_u64(&u);
    request->expires = (int64_t)unpack_u64(&u);
    request->body = unpack_slice(&u);
    return format == MAIL_FORMAT && request->body.data;
}

bool mail_unpack_reply(struct slice value, struct reply_record *reply)
{
    struct unpacker u = {.rest = value};
    uint32_t format = unpack_u32(&u);
    reply->id = unpack_u64(&u);
    reply->total = unpack_u32(&u);
    reply->shards = unpack_slice(&u);
    reply->body = unpack_slice(&u);
    return format == MAIL_FORMAT && reply->body.data;
}
