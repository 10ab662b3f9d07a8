#!/usr/bin/env perl
# Writes a paper's metadata and its supporting notes as N-Triples.
use v5.36;
use Encode qw(encode);
use JSON::PP;

my $DC    = 'http://purl.org/dc/terms/';
my $TERMS = 'http://example.org/terms/';
my $json  = JSON::PP->new->utf8->canonical;
my $text  = JSON::PP->new->allow_nonref;

sub iri ($address) {
    my $bytes = encode( 'UTF-8', $address );
    return '<' . $bytes =~ s/([^!-~]|[<>"{}|^`\\])/sprintf '%%%02X', ord $1/ger . '>';
}

# These two give nothing for a value that is missing. A JSON string is also an RDF literal.
sub literal ($value) {
    return length $value ? $text->encode("$value") : ();
}

sub integer ($value) {
    return defined $value ? qq{"$value"^^<http://www.w3.org/2001/XMLSchema#integer>} : ();
}

sub triples ( $subject, $predicate, @objects ) {
    return map { "$subject <$predicate> $_ ." } @objects;
}

sub describe_note ( $subject, $note ) {
    my $node = iri( $note->{url} );
    return (
        triples( $subject, "${DC}references", $node ),
        triples( $node,    "${DC}title",      literal( $note->{label} ) ),
        triples( $node,    "${DC}identifier", literal( $note->{record} ) ),
    );
}

sub describe ($paper) {
    my $subject = iri( $paper->{iri} );
    return (
        triples( $subject, "${DC}title",       literal( $paper->{title} ) ),
        triples( $subject, "${DC}alternative", literal( $paper->{short_title} ) ),
        triples( $subject, "${DC}identifier",  literal( $paper->{code} ) ),
        triples( $subject, "${TERMS}group",    literal( $paper->{group} ) ),
        triples( $subject, "${TERMS}year",     integer( $paper->{year} ) ),
        map { describe_note( $subject, $_ ) } @{ $paper->{notes} },
    );
}

STDOUT->autoflush(1);
while ( my $line = <> ) {
    my $paper = $json->decode($line);
    my %graph = ( paper => $paper->{id}, graph => 'description', triples => [ describe($paper) ] );
    print $json->encode( \%graph ), "\n\0";
}
