package transcript

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// A call takes over 100 bytes of memory, and can be written in three: "{},". So that decoding costs in step
// with a file's size, a record's length pays for the objects and the values in it, at these rates. What a
// Writer writes nearly always pays for itself.
const (
	bytesPerObject = 64
	bytesPerValue  = 8
)

// How many objects and values a whole transcript may hold beyond those that are paid for.
const (
	maxExtraObjects = 100_000
	maxExtraValues  = 1_000_000
)

var (
	errTooManyObjects = fmt.Errorf("more than %d calls and files, the limit for a transcript of its size",
		maxExtraObjects)
	errTooManyValues = fmt.Errorf("more than %d arguments and other values, the limit for a transcript of its size",
		maxExtraValues)
)

// An excess counts the objects and values that their records' lengths have not paid for.
type excess struct{ objects, values int }

// plus returns e with one more record, which it does not decode, or an error if that is past a limit.
func (e excess) plus(line []byte) (excess, error) {
	objects, values := -len(line)/bytesPerObject-1, -len(line)/bytesPerValue-1 // the record itself is free
	count := func(mark string) int { return bytes.Count(line, []byte(mark)) }
	nulls := count("ull") // at most; "n" is so common that the whole word is slow to count
	if objects+count("{")+nulls <= 0 && values+count(",")+count("[")+count("{") < 0 {
		return e, nil // it pays for itself, even if the marks in its strings are counted
	}
	in := jsontext.NewDecoder(bytes.NewBuffer(line), jsontext.AllowInvalidUTF8(true),
		jsontext.AllowDuplicateNames(true))
	for {
		token, err := in.ReadToken()
		if err != nil { // the end, or damage that decoding will report
			return excess{e.objects + max(objects, 0), e.values + max(values, 0)}, nil
		}
		parent, read := in.StackIndex(in.StackDepth())
		isName := parent == '{' && read%2 == 1
		switch kind := token.Kind(); {
		case kind == '{' || kind == 'n' && parent == '[': // a null in a list of calls makes one too
			objects++
			values++
		case kind != '}' && kind != ']' && !isName:
			values++
		}
		switch {
		case e.objects+objects > maxExtraObjects:
			return e, errTooManyObjects
		case e.values+values > maxExtraValues:
			return e, errTooManyValues
		}
	}
}
