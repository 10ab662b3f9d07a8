# Writes what the analysis found in a paper as N-Triples. A JSON string is also an RDF literal.

def term($name): "<http://example.org/terms/\($name)>";
def integer: "\"\(.)\"^^<http://www.w3.org/2001/XMLSchema#integer>";

"<\(.iri)>" as $paper
| {
    paper: .id,
    graph: "findings",
    triples: [
      "\($paper) \(term("kind")) \(.kind | tojson) .",
      "\($paper) \(term("energyGeV")) \(.energies_gev[] | integer) .",
      "\($paper) <http://purl.org/dc/terms/subject> \(.subjects[] | tojson) ."
    ]
  }
