package auth

import (
	"encoding/asn1"
	"fmt"
	"slices"
	"strings"
)

// attributeKeywords are the only attribute types that RFC 2253 names. Java
// writes any other, such as an email address, as an OID and hexadecimal DER.
var attributeKeywords = map[string]string{
	"2.5.4.3":                    "CN",
	"2.5.4.6":                    "C",
	"2.5.4.7":                    "L",
	"2.5.4.8":                    "ST",
	"2.5.4.9":                    "STREET",
	"2.5.4.10":                   "O",
	"2.5.4.11":                   "OU",
	"0.9.2342.19200300.100.1.1":  "UID",
	"0.9.2342.19200300.100.1.25": "DC",
}

type attribute struct {
	Type  asn1.ObjectIdentifier
	Value asn1.RawValue
}

// attributeSET is one component of a name. The suffix tells encoding/asn1 its tag.
type attributeSET []attribute

// distinguishedName writes a certificate's subject as Java's X500Principal
// does, which is the text that ACLs and mapping rules were written against.
// pkix.Name would reorder the attributes, and differs in keywords and escapes.
func distinguishedName(subject []byte) (string, error) {
	var components []attributeSET
	if _, err := asn1.Unmarshal(subject, &components); err != nil {
		return "", fmt.Errorf("read the certificate's subject: %w", err)
	}
	var parts []string
	for _, component := range slices.Backward(components) {
		var attributes []string
		for _, a := range component {
			attributes = append(attributes, a.String())
		}
		parts = append(parts, strings.Join(attributes, "+"))
	}
	return strings.Join(parts, ","), nil
}

func (a attribute) String() string {
	keyword, named := attributeKeywords[a.Type.String()]
	if !named {
		return fmt.Sprintf("%v=#%x", a.Type, a.Value.FullBytes)
	}
	var text string
	if _, err := asn1.Unmarshal(a.Value.FullBytes, &text); err != nil || a.Value.Tag == asn1.TagNumericString {
		return fmt.Sprintf("%s=#%x", keyword, a.Value.FullBytes)
	}
	return keyword + "=" + escapeAttribute(text)
}

func escapeAttribute(text string) string {
	const padding = " \r"
	start, end := len(text)-len(strings.TrimLeft(text, padding)), len(strings.TrimRight(text, padding))
	var out strings.Builder
	for i, r := range text {
		if r == 0 {
			out.WriteString(`\00`)
			continue
		}
		if i < start || i >= end || strings.ContainsRune(`,=+<>#;"\`, r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}
