package transport

import (
	"errors"
	"reflect"
	"unicode/utf8"
)

// checkTexts refuses a request with a string that is not UTF-8. A broker reads
// every invalid byte as the same character, so names that differ here would
// collide there.
func checkTexts(v reflect.Value) error {
	switch v.Kind() {
	case reflect.String:
		if !utf8.ValidString(v.String()) {
			return errors.New("a string is not UTF-8")
		}
	case reflect.Pointer:
		return checkTexts(v.Elem())
	case reflect.Struct:
		return checkEach(v.NumField(), v.Field)
	case reflect.Slice:
		if kind := v.Type().Elem().Kind(); kind == reflect.Struct || kind == reflect.String {
			return checkEach(v.Len(), v.Index)
		}
	default:
	}
	return nil
}

func checkEach(count int, member func(int) reflect.Value) error {
	for i := range count {
		if err := checkTexts(member(i)); err != nil {
			return err
		}
	}
	return nil
}
