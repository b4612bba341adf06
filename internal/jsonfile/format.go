package jsonfile

import "fmt"

// Format1 is the type of a stored record's "format" field. It is written as 1, and a record
// with any other number is not read. A record without the field has format 1.
type Format1 struct{}

// MarshalJSON writes the number.
func (Format1) MarshalJSON() ([]byte, error) { return []byte("1"), nil }

// UnmarshalJSON refuses any other number.
func (*Format1) UnmarshalJSON(number []byte) error {
	if string(number) != "1" {
		return fmt.Errorf("it has format %.20s, which a newer lab wrote; this one reads format 1", number)
	}
	return nil
}
