package class_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/lab/internal/class"
	"example.com/lab/internal/class/handin"
	"example.com/lab/internal/class/roster"
)

// unsigned is a separate attempt that was begun with no --learner.
func unsigned(seed string, transcript []byte) []byte { return signedAs("", seed, transcript) }

func signedAs(learner, seed string, transcript []byte) []byte {
	return bytes.Replace(by(seed, transcript), []byte(`"learner":"`+seed+`"`), []byte(`"learner":"`+learner+`"`), 1)
}

// elsewhere is the attempt as made on another machine.
func elsewhere(transcript []byte) []byte {
	return bytes.Replace(transcript, []byte(`"cluster":"`), []byte(`"cluster":"x`), 1)
}

// nextYear is the attempt as made long after the others.
func nextYear(transcript []byte) []byte {
	return bytes.ReplaceAll(transcript, []byte(`"2027-`), []byte(`"2028-`))
}

// reinstalled is a later attempt with 7 of 10, from a new saved cluster.
func reinstalled(learner string) []byte {
	return nextYear(elsewhere(signedAs(learner, "later", wrong)))
}

const (
	plainRoster  = "Name,Login,Student ID\nAna Núñez,ana,20231001\nBen Roy,ben,20231002\nCy Park,cy,20231003\n"
	canvasRoster = "Student,ID,SIS User ID,SIS Login ID,Section\n" +
		"\"Núñez, Ana\",1,20231001,ana,A\n\"Roy, Ben\",2,20231002,ben,A\n\"Park, Cy\",3,20231003,cy,A\n"
	canvasGroups = "name,canvas_user_id,user_id,login_id,sections,group_name,canvas_group_id,group_id\n" +
		"\"Núñez, Ana\",1,20231001,ana,A,Team Red,70,\n\"Roy, Ben\",2,20231002,ben,A,Team Red,70,\n" +
		"\"Park, Cy\",3,20231003,cy,A,,,\n"
	groupWorksheet = "Identifier,Full name,Username,Status,Group,Grade\n" +
		"Participant 7,Ana Núñez,ana,,Red_1/2,\nParticipant 8,Ben Roy,ben,,Red_1/2,\n" +
		"Participant 9,Cy Park,cy,,Default group,\n"
	worksheet = "Identifier,Full name,Username,Grade\nParticipant 7,Ana Núñez,ana,\nParticipant 8,Ben Roy,ben,\n"
	stamped   = "deployment-rollback-20270102-103917-abcdef.jsonl"
	stamped2  = "deployment-rollback-20270103-103917-bcdefg.jsonl"
)

func TestWhoseMarkItIs(t *testing.T) {
	both := []string{"ana graded 10", "ben graded 7", "cy missing"}
	for name, test := range map[string]struct {
		files          files
		roster, groups string
		want           []string
		flag           string // part of the flags; empty for none
	}{
		"a teacher's rule for names": {
			files: files{"hw_1_20231001_ana.jsonl": by("ana", exact), "hw_1_20231002_ben.jsonl": by("ben", wrong)},
			want:  both[:2],
		},
		"a rule in another language": {
			files: files{"tp_1_20231001_a.jsonl": by("ana", exact), "tp_1_20231002_b.jsonl": by("ben", wrong)},
			want:  both[:2], flag: "as if one Canvas user, tp,",
		},
		"a rule, and no names in the headers": {
			files: files{"tp_1_2023_a.jsonl": unsigned("a", exact), "tp_1_2024_b.jsonl": unsigned("b", wrong)},
			want:  []string{"tp_1_2023_a graded 10", "tp_1_2024_b graded 7"}, flag: "as if one Canvas user",
		},
		"a rule, and the names that lab start gave": {
			files: files{"tp_1_2023_" + stamped: unsigned("a", exact), "tp_1_2024_" + stamped: reinstalled("")},
			want: []string{
				"tp_1_2023_" + strings.TrimSuffix(stamped, ".jsonl") + " graded 10",
				"tp_1_2024_" + strings.TrimSuffix(stamped, ".jsonl") + " graded 7",
			},
			flag: "as if one Canvas user",
		},
		"a rule whose word holds a learner's name": {
			files: files{"analysis_1_2023_a": by("ana", exact), "analysis_1_2024_b": by("ben", wrong)},
			want:  both[:2], flag: "as if one Canvas user",
		},
		"a section's folder, whose number is someone's id": {
			files:  files{"2/ana.jsonl": unsigned("a", exact), "2/cy.jsonl": unsigned("b", wrong)},
			roster: canvasRoster, want: []string{"ana graded 10", "ben missing", "cy graded 7"},
		},
		"nothing but a short number": {
			files:  files{"2.jsonl": unsigned("a", exact)},
			roster: canvasRoster, want: []string{"ana missing", "ben graded 10", "cy missing"}, flag: "a short number",
		},
		"one learner's file in another's folder": {
			files:  files{"ben/ana.jsonl": unsigned("a", exact)},
			roster: plainRoster, want: []string{"ana missing", "ben graded 10", "cy missing"}, flag: "named after ana",
		},
		"two tries that a learner has named, after a reinstall": {
			files: files{"in/ana-try1.jsonl": by("ana", exact), "in/Ana final (2).jsonl": reinstalled("ana")},
			want:  []string{"ana graded 7"}, flag: "from different machines",
		},
		"a rule, and a roster": {
			files: files{
				"tp_1_20231001_x.jsonl": unsigned("a", exact), "tp_1_2027_Ben_Roy.jsonl": unsigned("b", wrong),
			},
			roster: plainRoster, want: both,
		},
		"a rule whose number is someone's id in Canvas": {
			files:  files{"tp_3_20231001_x.jsonl": by("ana", exact)},
			roster: canvasRoster, want: []string{"ana graded 10", "ben missing", "cy missing"},
		},
		"a rule that begins with the learner's name": {
			files:  files{"ana_3_2027_x.jsonl": by("ana", exact)},
			roster: canvasRoster, want: []string{"ana graded 10", "ben missing", "cy missing"},
		},
		"one learner's name with another's id, in Canvas's download": {
			files:  files{"nunezana_1_900_t": by("ana", exact), "royben_3_901_t": by("ben", wrong)},
			roster: canvasRoster, want: []string{"ana graded 10", "ben missing", "cy missing", "royben graded 7"},
			flag: "3 is the id of cy",
		},
		"Canvas's download, and a roster of logins": {
			files:  files{"nunezana_1_900_t": by("ana", exact), "royben_2_901_t": by("ben", wrong)},
			roster: "Login\nana\nben\ncy\n", want: both,
		},
		"a stranger in Canvas's download who signs as a learner": {
			files: files{
				"nunezana_1_900_t": by("ana", exact), "royben_2_901_t": by("ben", wrong),
				"lee_44_902_t": signedAs("ben", "x", exact),
			},
			roster: canvasRoster, want: append(both, "lee graded 10"),
		},
		"two files of one user in Canvas": {
			files: files{"ana_1_900_" + stamped: unsigned("a", exact), "ana_1_901_" + stamped2: unsigned("b", exact)},
			want:  both[:1],
		},
		"a name and a header that disagree": {
			files:  files{"final-ben.jsonl": by("ana", exact)},
			roster: plainRoster, want: []string{"ana missing", "ben missing", "cy missing", "final-ben graded 10"},
			flag: "its name says ben, and it was recorded as ana",
		},
		"the manual's name, twice": {
			files: files{"bo/" + stamped: signedAs("ada", "a", exact), "di/" + stamped: signedAs("ada", "b", wrong)},
			want:  []string{"ada (bo/" + stamped + ") graded 10", "ada (di/" + stamped + ") graded 7"},
			flag:  "are kept apart",
		},
		"one name on two machines": {
			files: files{"a": signedAs("sam", "a", exact), "b": elsewhere(signedAs("sam", "b", wrong))},
			want:  []string{"sam (a) graded 10", "sam (b) graded 7"}, flag: "are kept apart",
		},
		"one name on two machines, while others have handed in nothing": {
			files:  files{"a": signedAs("ana", "a", exact), "b": elsewhere(signedAs("ana", "b", wrong))},
			roster: "Login\nana\nben\n", want: []string{
				"ana missing", "ana (a) graded 10", "ana (b) graded 7", "ben missing",
			},
			flag: "are kept apart",
		},
		"one name on two machines, with nobody else it could be": {
			files:  files{"a": signedAs("ana", "a", exact), "b": elsewhere(signedAs("ana", "b", exact))},
			roster: "Login\nana\n", want: both[:1], flag: "from different machines",
		},
		"a header alone does not replace a learner's own file": {
			files:  files{"ben.jsonl": by("ben", wrong), "b": elsewhere(signedAs("ben", "b", exact))},
			roster: "Login\nana\nben\n", want: []string{"ana missing", "ben graded 7", "ben (b) graded 10"},
			flag: "are kept apart",
		},
		"a second attempt": {
			files: files{stamped: signedAs("ana", "a", exact), stamped2: signedAs("ana", "b", exact)},
			want:  both[:1],
		},
		"a second attempt, after a reinstall": {
			files: files{stamped: by("ana", exact), stamped2: reinstalled("ana")},
			want:  []string{"ana graded 7"}, flag: "from different machines",
		},
		"a second attempt in a learner's folder, after a reinstall": {
			files: files{"Ana Núñez/" + stamped: by("ana", exact), "Ana Núñez/" + stamped2: reinstalled("ana")},
			want:  []string{"ana graded 7"}, flag: "from different machines",
		},
		"a second attempt after a reinstall, while others have handed in nothing": {
			files:  files{stamped: by("ana", exact), stamped2: reinstalled("ana")},
			roster: plainRoster, want: []string{"ana graded 7", "ben missing", "cy missing"},
			flag: "from different machines",
		},
		"one name on different days, in different people's folders": {
			files: files{"lee/t": by("sam", exact), "roy/t": reinstalled("sam")},
			want:  []string{"sam (lee/t) graded 10", "sam (roy/t) graded 7"}, flag: "are kept apart",
		},
		"one name on different days, while a namesake has handed in nothing": {
			files:  files{stamped: by("sam", exact), stamped2: reinstalled("sam")},
			roster: "Name,Login\nSam Lee,sam\nSam Roy,sroy\n",
			want: []string{
				"sam missing", "sam (" + stamped + ") graded 10", "sam (" + stamped2 + ") graded 7", "sroy missing",
			},
			flag: "are kept apart",
		},
		"the manual's name on different days and machines": {
			files: files{stamped: by("ada", exact), stamped2: reinstalled("ada")},
			want:  []string{"ada (" + stamped + ") graded 10", "ada (" + stamped2 + ") graded 7"},
			flag:  "are kept apart",
		},
		"the manual's name, at one time on one server": {
			files: files{stamped: signedAs("ada", "a", exact), stamped2: signedAs("ada", "b", exact)},
			want:  []string{"ada (" + stamped + ") graded 10", "ada (" + stamped2 + ") graded 10"},
			flag:  "are kept apart",
		},
		"the manual's name, in numbered files": {
			files: files{"ada.jsonl": by("ada", exact), "ada (1).jsonl": reinstalled("ada")},
			want:  []string{"ada graded 10", "ada (ada (1).jsonl) graded 7"}, flag: "are kept apart",
		},
		"the manual's name, which is also a learner's": {
			files:  files{stamped: by("ada", exact)},
			roster: "Login\nada\nben\n", want: []string{"ada graded 10", "ben missing"}, flag: "copied from an example",
		},
		"a file that only mentions a learner": {
			files:  files{"with-ben.jsonl": by("Annie", exact)},
			roster: plainRoster, want: []string{"ana missing", "ben graded 10", "cy missing"},
			flag: "it was recorded as Annie",
		},
		"namesakes in Canvas, of whom the roster has one": {
			files:  files{"royben_2_901_t": unsigned("a", exact), "royben_5_902_t": nextYear(unsigned("b", wrong))},
			roster: "Name,Login\nBen Roy,ben\n",
			want:   []string{"ben missing", "ben (royben_2_901_t) graded 10", "ben (royben_5_902_t) graded 7"},
			flag:   "a roster that has the ids",
		},
		"one learner in two of Moodle's assignments": {
			files: files{
				"Ben Roy_2_assignsubmission_file/t": by("ben", exact),
				"Ben Roy_5_assignsubmission_file/t": reinstalled("ben"),
			},
			roster: "Name,Login\nBen Roy,ben\n", want: []string{"ben graded 7"}, flag: "different ids",
		},
		"Moodle's groups": {
			files: files{
				"Red 12_9_assignsubmission_file/t":      by("ben", exact),
				"Default group_assignsubmission_file/t": by("cy", wrong),
			},
			roster: groupWorksheet, want: []string{"ana graded 10", "ben graded 10", "cy graded 7"},
		},
		"an older Moodle's groups": {
			files: files{
				"Red 12-Ana Núñez_7_assignsubmission_file_/t": by("ben", exact),
				"Red 12-Ben Roy_8_assignsubmission_file_/t":   by("ben", exact),
			},
			roster: groupWorksheet, want: []string{"ana graded 10", "ben graded 10", "cy missing"},
		},
		"a Moodle group that the roster lacks": {
			files:  files{"Blue_7_assignsubmission_file/t": by("ben", exact)},
			roster: worksheet, want: []string{"ana missing", "ben missing", "Blue graded 10"},
			flag: "7 is the id of ana",
		},
		"another assignment's worksheet": {
			files:  files{"Ben Roy_7_assignsubmission_file/t": unsigned("b", exact)},
			roster: worksheet, want: []string{"ana missing", "ben missing", "Ben Roy graded 10"},
			flag: "another assignment's",
		},
		"a name that only holds another": {
			files:  files{"Diana Núñezova_7_assignsubmission_file/t": unsigned("b", exact)},
			roster: worksheet + "Total,,,17\n```\n",
			want:   []string{"ana missing", "ben missing", "Diana Núñezova graded 10"}, flag: "7 is the id of ana",
		},
		"blind marking": {
			files:  files{"Participant_8_assignsubmission_file/t": unsigned("b", exact)},
			roster: worksheet, want: []string{"ana missing", "ben graded 10"},
		},
		"names that Excel has lost": {
			files: files{
				"Łukasz Nuñez_7_assignsubmission_file/t": unsigned("a", exact),
				"山田_8_assignsubmission_file/t":           unsigned("b", wrong),
			},
			roster: "Identifier,Full name,Username\nParticipant 7,?ukasz Nu\xf1ez,ana\nParticipant 8,??,ben\n",
			want:   both[:2],
		},
		"Canvas's groups": {
			files:  files{"teamred_2_900_t": by("ana", exact), "parkcy_3_901_t": by("cy", wrong)},
			roster: canvasRoster, groups: canvasGroups, want: []string{"ana graded 10", "ben graded 10", "cy graded 7"},
		},
		"a Canvas group with no list of members": {
			files:  files{"teamred_2_900_ana.jsonl": by("ana", exact)},
			roster: canvasRoster, want: []string{"ana missing", "ben graded 10", "cy missing"}, flag: "--groups",
		},
		"a Canvas group's file from an outsider": {
			files:  files{"teamred_3_900_t": by("cy", exact)},
			roster: canvasRoster, groups: canvasGroups,
			want: []string{"ana missing", "ben missing", "cy missing", "teamred graded 10"},
			flag: "who is not in that group",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var rules class.Rules
			if test.roster != "" {
				rules.Roster = must(roster.Read(csv(t, test.roster)))
			}
			if test.groups != "" {
				if err := rules.Roster.ReadGroups(csv(t, test.groups)); err != nil {
					t.Fatal(err)
				}
			}
			c := classOf(t, test.files, rules)
			expect(t, c, test.want...)
			if got := flags(c); !strings.Contains(got, test.flag) || test.flag == "" && got != "" {
				t.Errorf("flags: %q, want %q", got, test.flag)
			}
		})
	}
}

func TestOneUpload(t *testing.T) {
	all := files{
		"a_1_100_t": unsigned("a", wrong), "b": elsewhere(signedAs("ana", "b", exact)),
		"c": signedAs("ada", "c", wrong), "d": signedAs("Ana Núñez", "d", wrong),
	}
	rules := class.Rules{OneSubmitter: true, Best: true}
	expect(t, classOf(t, files{"a": by("20231001", wrong), "b": by("ana", exact)}, rules), "ana graded 10")
	solution := bytes.Replace(by("ci", exact), []byte(`"mode":"person"`), []byte(`"mode":"scripted"`), 1)
	expect(t, classOf(t, files{"a": solution, "b": by("ana", exact), "c": unsigned("c", wrong)}, rules),
		"ana graded 10", "ci scripted")
	expect(t, classOf(t, all, rules), "ana graded 10")
	rules.Roster = must(roster.Read(csv(t, plainRoster)))
	expect(t, classOf(t, all, rules), "ana graded 10")
	all["e"] = by("ben", wrong)
	expect(t, classOf(t, all, rules), "ana graded 10", "ben graded 7")
}

func TestADecimalCommaNeverBecomesAComment(t *testing.T) {
	lab := class.Outline(compiled())
	_, err := class.ReadOverrides(csv(t, "learner,item,points,comment\nana,break,0,5\n"), lab)
	if err == nil || !strings.Contains(err.Error(), ":2: 0,5 may be") {
		t.Error(err)
	}
	must(class.ReadOverrides(csv(t, "learner;item;points;comment\nana;break;0;5\n"), lab))
}

func TestOverridesForAGroup(t *testing.T) {
	rules := class.Rules{
		Roster: must(roster.Read(csv(t, groupWorksheet))),
		Overrides: must(class.ReadOverrides(csv(t, "learner,item,points\nRed 1/2,7.0,1\nben,break,0.5\n"),
			class.Outline(compiled()))),
	}
	c := classOf(t, files{"Red 12_9_assignsubmission_file/t": by("ben", wrong)}, rules)
	expect(t, c, "ana graded 8", "ben graded 7.5", "cy missing")
}

func opening(size int64, open func()) handin.File {
	return handin.File{Size: size, Open: func() (io.ReadCloser, error) {
		open()
		return io.NopCloser(bytes.NewReader(exact)), nil
	}}
}

func TestLargeFilesAreGradedOneAtATime(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	var open atomic.Int32
	large := opening(100<<20, func() {
		if open.Add(1) > 1 {
			t.Error("two large files are open at once")
		}
		time.Sleep(10 * time.Millisecond)
		open.Add(-1)
	})
	must(class.Grading{Grader: compiled()}.Grade(t.Context(), []handin.File{large, large, large}))
}

func TestOneFileNeverEndsABatch(t *testing.T) {
	all := must(class.Grading{Grader: compiled()}.Grade(t.Context(), []handin.File{
		opening(1, func() { panic("a bug") }), opening(1, func() {}),
	}))
	if !strings.Contains(all[0].Problem, "a bug") || all[1].Result.Score != 10 {
		t.Errorf("%q, %+v", all[0].Problem, all[1].Result)
	}
}

func TestGradingEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stuck := opening(1, func() {
		cancel()
		<-t.Context().Done()
	})
	_, err := class.Grading{Grader: compiled()}.Grade(ctx, []handin.File{stuck})
	if !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
