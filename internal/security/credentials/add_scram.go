package credentials

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// ScramUser is a user's credential for one mechanism.
type ScramUser struct {
	Name       string
	Mechanism  ScramMechanism
	Credential ScramCredential
}

// ParseAddScram reads the argument of `kafka-storage format --add-scram`, such
// as SCRAM-SHA-256=[name=alice,password=secret]. Errors do not quote it.
func ParseAddScram(argument string) (ScramUser, error) {
	name, list, _ := strings.Cut(strings.TrimSpace(argument), "=")
	mechanism, known := ParseScramMechanism(name)
	if !known || !strings.HasPrefix(list, "[") || !strings.HasSuffix(list, "]") {
		return ScramUser{}, errors.New("want SCRAM-SHA-256=[name=...,password=...], or the same with SCRAM-SHA-512")
	}
	fields, err := scramFields(list[1 : len(list)-1])
	if err != nil {
		return ScramUser{}, err
	}
	if fields["name"] == "" {
		return ScramUser{}, errors.New("the SCRAM user has no name")
	}
	credential, err := credentialFromFields(mechanism, fields)
	if err != nil {
		return ScramUser{}, fmt.Errorf("SCRAM user %q: %w", fields["name"], err)
	}
	return ScramUser{fields["name"], mechanism, credential}, nil
}

func scramFields(list string) (map[string]string, error) {
	keys := []string{"name", "password", "salt", "saltedpassword", "iterations"}
	fields := map[string]string{}
	for i, field := range strings.Split(list, ",") {
		key, value, ok := strings.Cut(strings.TrimSpace(field), "=")
		if !ok || !slices.Contains(keys, key) {
			return nil, fmt.Errorf("SCRAM field %d sets none of %s (a value cannot hold a comma)", i+1, strings.Join(keys, ", "))
		}
		if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
			value = value[1 : len(value)-1]
		}
		fields[key] = value
	}
	return fields, nil
}

func credentialFromFields(m ScramMechanism, fields map[string]string) (ScramCredential, error) {
	iterations, err := strconv.ParseInt(cmp.Or(fields["iterations"], strconv.Itoa(MinScramIterations)), 10, 32)
	if err != nil || iterations < MinScramIterations || iterations > MaxScramIterations {
		return ScramCredential{}, fmt.Errorf("iterations must be from %d to %d", MinScramIterations, MaxScramIterations)
	}
	salt, saltErr := base64.StdEncoding.DecodeString(fields["salt"])
	salted, saltedErr := base64.StdEncoding.DecodeString(fields["saltedpassword"])
	switch password := fields["password"]; {
	case saltErr != nil || saltedErr != nil:
		return ScramCredential{}, errors.New("salt and saltedpassword must be base64")
	case password != "" && len(salted) == 0 && len(salt) == 0:
		return m.FromPassword(password, nil, int32(iterations))
	case password != "" && len(salted) == 0:
		return m.FromPassword(password, salt, int32(iterations))
	case password == "" && len(salted) > 0 && len(salt) > 0:
		return m.FromSaltedPassword(salted, salt, int32(iterations)), nil
	default:
		return ScramCredential{}, errors.New("give either password, or salt and saltedpassword")
	}
}
