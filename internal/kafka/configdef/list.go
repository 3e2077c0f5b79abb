package configdef

import (
	"fmt"
	"slices"
	"strings"
)

// Append returns a list key's value with the given comma-separated items
// added, unless it has them. If the key is not set in config, it starts from
// the built-in default. As in Kafka, spaces count as part of an item here.
func (s *Schema) Append(resource Resource, name string, config Lookup, items string) (string, error) {
	list, err := s.currentList("APPEND", resource, name, config)
	if err != nil {
		return "", err
	}
	present := count(list)
	for _, item := range javaSplit(items, ",") {
		if present[item] == 0 {
			present[item]++
			list = append(list, item)
		}
	}
	return strings.Join(list, ","), nil
}

// Subtract is the reverse of Append. Each item removes its first occurrence.
func (s *Schema) Subtract(resource Resource, name string, config Lookup, items string) (string, error) {
	list, err := s.currentList("SUBTRACT", resource, name, config)
	if err != nil {
		return "", err
	}
	var kept []string
	unwanted := count(javaSplit(items, ","))
	for _, item := range list {
		if unwanted[item] > 0 {
			unwanted[item]--
		} else {
			kept = append(kept, item)
		}
	}
	return strings.Join(kept, ","), nil
}

func (s *Schema) currentList(operation string, resource Resource, name string, config Lookup) ([]string, error) {
	key, ok := s.tables[resource].find(name)
	if !ok || key.Type != List {
		return nil, invalidConfig(name, fmt.Sprintf("Can't %s to key %s because its type is not LIST.", operation, excerpt(name)))
	}
	value, ok := config.get(name)
	if !ok {
		value = key.Default
	}
	return slices.DeleteFunc(strings.Split(value, ","), func(item string) bool { return item == "" }), nil
}

func count(items []string) map[string]int {
	counts := make(map[string]int, len(items))
	for _, item := range items {
		counts[item]++
	}
	return counts
}
