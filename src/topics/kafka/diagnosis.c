#include "topics/kafka/diagnosis.h"

#include "base/buf.h"

enum {
    FIRST_VERSION_WITH_SOUND_SCRAM = 0x020601ff
};

#define CREDENTIALS "check sasl.username and sasl.password in kafka.properties"
#define CLIENT_CERTIFICATE                                                                         \
    "the broker wants a client certificate that it trusts; check ssl.certificate.location and "    \
    "ssl.key.location in kafka.properties"
#define PROTOCOL "check security.protocol in kafka.properties, and the port"
#define HUNG_UP "the broker hung up; see its log, and " PROTOCOL

/* The first that matches counts. A broker that is shutting down hangs up too, so that alone is no
 * refusal. */
static const struct {
    const char *sign;
    int before_version; /* 0 for any */
    struct diagnosis diagnosis;
} signs[] = {
    {"invalid credentials with SASL mechanism SCRAM",
     FIRST_VERSION_WITH_SOUND_SCRAM,
     {"with this librdkafka, Kafka 4 refuses SCRAM even if the password is right; upgrade "
      "librdkafka to 2.6.1 or later, or use PLAIN over TLS; on an older Kafka, " CREDENTIALS,
      FINDING_REFUSAL}},
    {"SASL authentication error",
     0,
     {"the broker refuses the credentials; " CREDENTIALS, FINDING_REFUSAL}},
    {"Unsupported SASL mechanism",
     0,
     {"set sasl.mechanism in kafka.properties to one that the broker has", FINDING_REFUSAL}},
    {"not valid in current SASL state", 0, {"this port takes no SASL; " PROTOCOL, FINDING_REFUSAL}},
    {"certificate verify failed",
     0,
     {"the broker's certificate is not trusted; set ssl.ca.location in kafka.properties to its "
      "authority's, and check its dates and host name",
      FINDING_REFUSAL}},
    {"alert bad certificate", 0, {CLIENT_CERTIFICATE, FINDING_REFUSAL}},
    {"alert certificate", 0, {CLIENT_CERTIFICATE, FINDING_REFUSAL}},
    {"alert unknown ca", 0, {CLIENT_CERTIFICATE, FINDING_REFUSAL}},
    {"SSL handshake failed", 0, {"this port may not speak TLS; " PROTOCOL, FINDING_ORDINARY}},
    {"state SSL_HANDSHAKE", 0, {"this port may not speak TLS; " PROTOCOL, FINDING_ORDINARY}},
    {"might require SASL", 0, {"this port may need SASL; " PROTOCOL, FINDING_ORDINARY}},
    {"connecting to a SSL listener", 0, {"this port may need TLS; " PROTOCOL, FINDING_ORDINARY}},
    {"Failed to resolve",
     0,
     {"check the host's name in kafka.brokers, and in the broker's advertised.listeners",
      FINDING_ORDINARY}},
    {"Broken pipe", 0, {HUNG_UP, FINDING_HANG_UP}},
    {"reset by peer", 0, {HUNG_UP, FINDING_HANG_UP}},
    {"Disconnected", 0, {HUNG_UP, FINDING_HANG_UP}},
    {"SASL", 0, {"check the sasl settings in kafka.properties", FINDING_ORDINARY}},
    {"SSL", 0, {"check the ssl settings in kafka.properties", FINDING_ORDINARY}},
};

struct diagnosis diagnose(const char *trouble, int version)
{
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strstr(trouble, signs[i].sign) &&
            (!signs[i].before_version || version < signs[i].before_version))
            return signs[i].diagnosis;
    return (struct diagnosis){DIAGNOSIS_USUAL_ADVICE, FINDING_ORDINARY};
}
