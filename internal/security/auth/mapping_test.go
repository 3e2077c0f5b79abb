package auth

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"testing"
)

// The expectations of subjects and mappings are also put to Java, in kafka_test.go.

func attr(value string, oid ...int) pkix.AttributeTypeAndValue {
	return pkix.AttributeTypeAndValue{Type: oid, Value: value}
}

func subject(components ...pkix.RelativeDistinguishedNameSET) []byte {
	return must(asn1.Marshal(pkix.RDNSequence(components)))
}

type rdn = pkix.RelativeDistinguishedNameSET

var subjects = map[string][]byte{
	"":                subject(),
	"O=Acme,CN=first": subject(rdn{attr("first", 2, 5, 4, 3)}, rdn{attr("Acme", 2, 5, 4, 10)}),
	"CN=a+OU=b,DC=example,UID=u,STREET=s": subject(
		rdn{attr("s", 2, 5, 4, 9)}, rdn{attr("u", 0, 9, 2342, 19200300, 100, 1, 1)},
		rdn{attr("example", 0, 9, 2342, 19200300, 100, 1, 25)}, rdn{attr("a", 2, 5, 4, 3), attr("b", 2, 5, 4, 11)}),
	"1.2.840.113549.1.9.1=#0c03614062,2.5.4.5=#130137": subject(rdn{attr("7", 2, 5, 4, 5)}, rdn{attr("a@b", 1, 2, 840, 113549, 1, 9, 1)}),
	`CN=\ \ a\,b\=c\+\<\>\#\;\"\\ é\00\ ,C=NL`: subject(rdn{attr("NL", 2, 5, 4, 6)},
		rdn{attr("  a,b=c+<>#;\"\\ é\x00 ", 2, 5, 4, 3)}),
}

func TestDistinguishedName(t *testing.T) {
	for want, der := range subjects {
		if got, err := distinguishedName(der); got != want || err != nil {
			t.Errorf("got %s, %v, want %s", got, err, want)
		}
	}
}

// Java 17 garbles a BMPString by reading it as UTF-8, so this one is not put to it.
func TestWideStringInSubject(t *testing.T) {
	wide := asn1.RawValue{Tag: asn1.TagBMPString, Bytes: []byte{0, 0xe9}}
	if got, err := distinguishedName(subject(rdn{{Type: []int{2, 5, 4, 3}, Value: wide}})); got != "CN=é" {
		t.Errorf("got %s, %v", got, err)
	}
}

var mappings = []struct{ rules, dn, want string }{
	{"DEFAULT", "CN=A,O=b", "CN=A,O=b"},
	{"RULE:^CN=(.*?),OU=Users.*$/$1/L, DEFAULT", "CN=Al,OU=Users,O=b", "al"},
	{"RULE:^CN=(.*?),OU=Users.*$/$1/L,\n DEFAULT", "CN=Al,OU=Other", "CN=Al,OU=Other"},
	{"RULE:CN=a/x/,RULE:^CN=(.*?),O=(.*?)$/$1@$2/U", "CN=a,O=b", "A@B"},
	{`RULE:^CN=(a\/b)$/$1_x\/$12$3\$/`, "CN=a/b", "a/b_x/a/b2$3$"},
	{"RULE:^CN=(?<user>[a-z]{1,9})$/${user}s/", "CN=al", "als"},
	{"RULE:CN=(.*?)/[$1]/", "CN=al", "[]al"},
	{"RULE:(.*)/x$1/", "CN=al", "xCN=alx"},
	{"RULE:^(.*)$/x$1/", "CN=al", "xCN=al"},
}

func TestMappingRules(t *testing.T) {
	for _, c := range mappings {
		if got, err := must(parseMappingRules(c.rules)).userName(c.dn); got != c.want || err != nil {
			t.Errorf("%+v: got %s, %v", c, got, err)
		}
	}
}
