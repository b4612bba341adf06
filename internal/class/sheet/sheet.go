// Package sheet reads CSV as spreadsheets and gradebooks save it, and writes CSV
// that a spreadsheet opens as text and numbers, never as formulas.
package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"example.com/lab/grader"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/lazyregexp"
)

// MaxSize is the most bytes that a sheet may hold.
const MaxSize = 64 << 20

// maxTitleRows is how far down a file the header is looked for.
const maxTitleRows = 20

// A Sheet is a header and the rows below it that are not empty.
type Sheet struct {
	File   string
	Header Header
	Rows   []Row
	// Comma is what parts the cells.
	Comma rune
	// Western means that the file is not Unicode, and was read as Windows-1252, which has few of the world's letters.
	Western bool
}

// A Header is the names of the columns.
type Header []string

// A Row is one record, with its cells trimmed.
type Row struct {
	Line  int
	Cells []string
}

// Cell returns the cell in a column, which may be -1 or past the row's end.
func (r Row) Cell(column int) string {
	if column < 0 || column >= len(r.Cells) {
		return ""
	}
	return r.Cells[column]
}

// Column finds the first of names that heads a column, whatever its case and punctuation, or returns -1.
func (h Header) Column(names ...string) int {
	for _, name := range names {
		if i := slices.IndexFunc(h, func(cell string) bool { return fold(cell) == fold(name) }); i >= 0 {
			return i
		}
	}
	return -1
}

func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// ErrNoHeader means that no row near the top has the columns that are needed.
var ErrNoHeader = errors.New("no header row with the columns that are needed")

// Read reads a file whose cells are parted by commas, semicolons or tabs: whichever
// gives the widest row that isHeader accepts. Its errors are marked as bad input.
func Read(path string, isHeader func(Header) bool) (*Sheet, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, fault.Input(err)
	}
	s := &Sheet{File: path, Western: !utf8.Valid(data)}
	if s.Western {
		data, _ = charmap.Windows1252.NewDecoder().Bytes(data) // every byte is a character
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	var rest *csv.Reader
	for _, comma := range ",;\t" {
		r := csv.NewReader(strings.NewReader(text))
		r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = comma, -1, comma != '\t'
		for range maxTitleRows {
			if cells, err := r.Read(); err == nil && len(cells) > len(s.Header) && isHeader(cells) {
				s.Header, s.Comma, rest = clean(cells), comma, r
				break
			}
		}
	}
	if rest == nil {
		return nil, fault.Inputf("%s: %w", path, ErrNoHeader)
	}
	for {
		cells, err := rest.Read()
		if errors.Is(err, io.EOF) {
			return s, nil
		} else if err != nil {
			return nil, fault.WithHint(fault.Inputf("%s: %w", path, err),
				`put a cell that holds a " in quotes, and double it`)
		}
		line, _ := rest.FieldPos(0)
		row := Row{line, clean(cells)}
		if len(cells) > len(s.Header) && strings.Join(row.Cells[len(s.Header):], "") != "" {
			err := s.Errorf(row, "%d cells under a header of %d", len(cells), len(s.Header))
			return nil, fault.WithHint(err, "put a cell that holds a %q in quotes", s.Comma)
		}
		if slices.ContainsFunc(row.Cells, hasWord) && !slices.Equal(row.Cells, s.Header) {
			s.Rows = append(s.Rows, row)
		}
	}
}

// hasWord is false of an empty cell, and of a rule or a fence that someone has drawn.
func hasWord(cell string) bool { return strings.Trim(cell, "`-=_ ") != "" }

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(f, textunicode.BOMOverride(transform.Nop)), MaxSize+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > MaxSize:
		return nil, fmt.Errorf("%s: larger than %d MiB, the limit for a sheet", path, MaxSize>>20)
	case bytes.IndexByte(data, 0) >= 0:
		return nil, fault.WithHint(fmt.Errorf("%s: a workbook or other binary file", path), `save it as "CSV UTF-8"`)
	}
	return data, nil
}

func clean(cells []string) []string {
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
		if rest, ok := strings.CutPrefix(cells[i], "'"); ok && isFormula(rest) {
			cells[i] = rest
		}
	}
	return cells
}

// Errorf is a bad-input error that names the row.
func (s *Sheet) Errorf(row Row, format string, args ...any) error {
	return fault.Inputf("%s:%d: %s", s.File, row.Line, fmt.Sprintf(format, args...))
}

// grouped matches a number whose thousands are set apart in a way that cannot be a fraction,
// as in 1,000.00, 1.000,00 and 1 000.
var grouped = lazyregexp.New(`^(\d{1,3}(?:,\d{3})+\.|\d{1,3}(?:\.\d{3})+,|\d{1,3}(?:[ '’]\d{3})+[.,]?)\d*$`)

// ParseNumber reads a number with a decimal point or a decimal comma. It refuses 1,000, which may be either.
func ParseNumber(cell string) (float64, error) {
	text := strings.NewReplacer("−", "-", "٫", ".").Replace(norm.NFKC.String(cell))
	whole, part, _ := strings.Cut(text, ",")
	switch {
	case grouped().MatchString(text):
		point := strings.LastIndexAny(text, ".,")
		if point < 0 {
			point = len(text)
		}
		text = fold(text[:point]) + text[point:]
	case len(part) == 3 && strings.Trim(whole, "+-0") != "":
		return 0, fmt.Errorf("%q may be thousands or a fraction: write it with a point, or with no comma", cell)
	}
	text = strings.ReplaceAll(text, ",", ".")
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || strings.Trim(text, "+-.0123456789eE") != "" {
		return 0, fmt.Errorf("%.40q is not a number", cell)
	}
	return n, nil
}

// Number writes n with no more decimals than it needs.
func Number(n float64) string {
	return strconv.FormatFloat(grader.RoundScore(n)+0, 'f', -1, 64)
}

func isFormula(cell string) bool {
	cell = strings.TrimSpace(cell)
	first, _ := utf8.DecodeRuneInString(cell)
	return first == '=' || strings.ContainsRune("+-@＝＋－＠", first) && strings.Trim(cell[1:], ".0123456789") != ""
}

// Write writes rows with commas and CRLF. A cell that a spreadsheet would
// compute gets an apostrophe before it, which Read takes off again.
func Write(w io.Writer, rows [][]string) error {
	for _, row := range rows {
		var cells []string
		for _, cell := range row {
			if isFormula(cell) {
				cell = "'" + cell
			}
			// encoding/csv leaves semicolons and tabs bare, and a spreadsheet set
			// to split at those would begin a new cell, or a formula, there.
			if strings.ContainsAny(cell, ",;\t\"\r\n") {
				cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
			}
			cells = append(cells, cell)
		}
		if _, err := io.WriteString(w, strings.Join(cells, ",")+"\r\n"); err != nil {
			return err
		}
	}
	return nil
}
