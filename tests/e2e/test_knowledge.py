"""Knowledge bases without models: reading documents, keywords, removal, and who may reach them."""

import io
import random
import shutil
import sqlite3
import zipfile
from contextlib import closing
from dataclasses import replace

import pytest
from reportlab.lib.pdfencrypt import StandardEncryption

from harness import PROGRAM, Pool, eventually
from papers import SCAN, add, base_record, files_with, folder_of, pdf, search, sources, word

FULL_PAGE = "A page that has enough words on it not to be taken for a scanner's stamp."


@pytest.fixture(scope="module")
def pool(module_sandbox):
    return Pool(module_sandbox, "server")


@pytest.fixture
def own_pool(sandbox):
    return Pool(sandbox, "server")


@pytest.fixture
def base(request):
    return request.node.name


def test_every_kind_of_document_is_found_with_its_page_or_heading(pool, base):
    gpuyard = pool.admin
    folder = folder_of(pool.sandbox, {
        "en.pdf": pdf("An introduction.", "The optimiser was trained\nwith warm restarts."),
        "论文/中文.PDF": pdf("第一页。", "第二页。", "我们提出一种减少显\n存碎片的方法。"),
        "report.docx": word((1, "Results"), (2, "Cooling"), "The chiller froze.", (1, "预算"),
                            [["型号", "单价"], ["昇腾", "十二万"]]),
        "notes.md": "---\ntitle: Notes\n---\n# Setup\n\nUse a <script> tag.\n\nDrivers\n---\n\n"
                    "Install **nouveau** last.\n\n```\n# no heading\nmodprobe it\n```\n",
        "page.html": "<html><script>var hidden</script><nav>hidden</nav><h1>Rules</h1>"
                     "<p>No caf&eacute; <b>lat</b>te<p>in the machine room",
        "gbk.txt": "机房的空调每周检修。\r\n".encode("gb18030"),
        "wide.txt": "Saved by Notepad.\r\n".encode("utf-16"),
        "photo.jpg": b"\xff\xd8", ".git/HEAD.txt": "hidden", "~$report.docx": b"lock"})
    added = gpuyard("knowledge", "add", base, folder)
    assert "Passed over 1 file" in added.stderr and len(added.stdout.splitlines()) == 7

    for query, document, page, heading, words in [
        ("How were optimisers trained?", "en.pdf", 2, None, "trained with warm restarts."),
        ("显存", "论文/中文.PDF", 3, None, "我们提出一种减少显存碎片的方法。"),
        ("ＣＨＩＬＬＥＲ", "report.docx", None, "Results > Cooling", "The chiller froze."),
        ("昇腾多少钱", "report.docx", None, "预算", "昇腾 | 十二万"),
        ("modprobe", "notes.md", None, "Setup > Drivers", "Install nouveau last."),
        ("latte", "page.html", None, "Rules", "No café latte\nin the machine room"),
        ("空调", "gbk.txt", None, None, "机房的空调每周检修。"),
        ("修", "gbk.txt", None, None, "机房的空调每周检修。"),
        ("notepad", "wide.txt", None, None, "Saved by Notepad."),
    ]:
        (found,) = search(gpuyard, base, query)
        assert (found["document"], found["page"], found["heading"]) == (
            f"papers/{document}", page, heading)
        assert words in found["text"]
    assert search(gpuyard, base, "hidden") == []
    assert "[1] papers/en.pdf, page 2\n" in gpuyard("knowledge", "search", base, "warm").stdout
    assert sources(gpuyard, base, 'NOT "chiller* (body: ^ NEAR') == ["papers/report.docx"]
    assert search(gpuyard, base, "?!") == []


def zipped(name, parts):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(name, "w") as member:
            for part in parts:
                member.write(part)
    return out.getvalue()


def test_what_cannot_be_read_is_reported_and_keeps_nothing_else_out(pool, base):
    gpuyard = pool.admin
    bad = {
        "scan.pdf": (pdf(SCAN), "scanned"),
        "journal.pdf": (pdf(SCAN, SCAN, stamp="From the library's archive. " * 3), "scanned"),
        "locked.pdf": (pdf(FULL_PAGE, encrypt="password"), "encrypted"),
        "cut.pdf": (pdf(FULL_PAGE)[:200], "damaged"),
        "cut.docx": (word("text")[:2000], "damaged"),
        "old.doc": (b"\xd0\xcf\x11\xe0" + bytes(500), "save it as .docx"),
        "other.zip": (zipped("a.txt", [b"text"]), "not a Word document"),
        "bomb.docx": (zipped("word/document.xml", [b" " * 2**20] * 300), "more than 256M"),
        "wide.docx": (zipped("word/document.xml", [b"<a/>" * 2**18] * 160), "2G of memory"),
        "deep.html": ("<span>" * 5000, "nested"),
        "many.md": ("# h\n\ntext\n\n" * 60_000, "50000 passages"),
        "program": (b"\x7fELF\x02\x01\x01\0\0\0", "neither PDF nor Word"),
        "empty.txt": ("", "empty"),
        "blank.html": ("<p>&nbsp;<script>a</script>", "no text"),
    }
    good = {"mixed.pdf": pdf(SCAN, FULL_PAGE),
            "no-copying.pdf": pdf("Restricted.", encrypt=StandardEncryption("", "o", canCopy=0))}
    ran = add(gpuyard, base, {**good, **{name: both[0] for name, both in bad.items()}}, status=1)
    listed = {one["name"]: one for one in gpuyard.json("knowledge", "list", base)}
    for name, (_, reason) in bad.items():
        assert (listed[name]["state"], listed[name]["passages"]) == ("failed", 0), name
        assert reason in listed[name]["note"], name
        assert f"{name}: not added: {listed[name]['note']}" in ran.stderr
    assert "1 of 2 pages" in ran.stdout
    assert sources(gpuyard, base, "restricted") == ["no-copying.pdf"]
    record = base_record(gpuyard, base)
    assert (record["documents"], record["failed"]) == (2, len(bad))


@pytest.mark.long
def test_a_document_that_takes_too_long_fails_and_the_next_is_read(pool, base):
    # The time to parse this grows with the square of its depth.
    add(pool.admin, base, {"first.txt": "text"})
    pool.api("PUT", f"knowledge/{base}/documents/slow.html", b"<div>" * 1_000_000)
    pool.api("PUT", f"knowledge/{base}/documents/next.txt", b"after")
    eventually(lambda: sources(pool.admin, base, "after"), patience_s=600)
    slow = pool.api("GET", f"knowledge/{base}/documents/slow.html").json()
    assert (slow["state"], slow["note"]) == ("failed", "reading it takes more than 2m")


def test_long_text_is_cut_into_bounded_passages_that_lose_nothing(pool, base):
    sentences = [f"Sentence number{n} is here." for n in range(100)] + [
        f"这是第{n}句话。" for n in range(100)]
    add(pool.admin, base, {"long.txt": " ".join(sentences) + " here " + "无" * 700})
    texts = [one["text"] for one in search(pool.admin, base, "here 句话 无无", "--limit", 50)]
    assert all(len(text.encode()) <= 1000 for text in texts)
    assert all(any(sentence in text for text in texts) for sentence in sentences)
    assert "".join(texts).count("无") == 700


def test_rare_words_decide_where_others_match_too_many_passages(pool, base):
    sections = [f"# s\n\ncommon {'even' if n % 2 else 'odd'}\n" for n in range(12_000)]
    add(pool.admin, base, {"big.md": "".join(sections) + "# s\n\ncommon needle\n"})
    assert [one["text"] for one in search(pool.admin, base, "common needle")] == ["common needle"]
    assert {one["text"] for one in search(pool.admin, base, "common even")} == {"common even"}
    assert len(search(pool.admin, base, "odd even")) == 5


def test_a_file_larger_than_a_request_goes_in_parts_and_one_over_the_limit_is_refused(pool, base):
    out = io.BytesIO(word("The figure shows a pelican."))
    with zipfile.ZipFile(out, "a") as archive:
        archive.writestr("word/media/figure.png", random.randbytes(20 * 2**20))
    folder = folder_of(pool.sandbox, {"large.docx": out.getvalue(), "huge.pdf": b""})
    with (folder / "huge.pdf").open("wb") as huge:
        huge.truncate(129 * 2**20)
    assert "larger than 128M" in pool.admin("knowledge", "add", base, folder, status=1).stderr
    assert sources(pool.admin, base, "pelican") == ["papers/large.docx"]

    part = f"knowledge/{base}/uploads/{'a' * 16}"
    assert pool.api("PUT", f"{part}?offset=5", b"gap").status == 409
    assert pool.api("PUT", f"{part}?offset={128 * 2**20}", b"over").status == 400
    assert pool.api("PUT", f"knowledge/{base}/uploads/..%2Fother", b"name").status == 400
    assert pool.api("PUT", f"knowledge/{base}/documents/a?upload={'b' * 16}").status == 404
    assert pool.api("PUT", f"knowledge/{base}/documents/a%0Ab", b"text").status == 400


def test_replacing_and_removing_leave_no_trace_and_a_failed_replacement_loses_nothing(pool, base):
    gpuyard = pool.admin
    add(gpuyard, base, {"a.txt": "first qzxjkvfirst", "b.txt": "first bystander"})
    before = gpuyard.json("knowledge", "list", base)
    add(gpuyard, base, {"a.txt": "first qzxjkvfirst"})
    assert gpuyard.json("knowledge", "list", base) == before
    add(gpuyard, base, {"a.txt": b"\0\0\0"}, status=1)
    assert sources(gpuyard, base, "qzxjkvfirst") == ["a.txt"]
    assert files_with(pool.data, "zxjkvfirst")

    add(gpuyard, base, {"a.txt": "second wvkqjsecond"})
    assert sources(gpuyard, base, "first") == ["b.txt"]
    eventually(lambda: not files_with(pool.data, "zxjkvfirst"), "the old words to be gone")
    gpuyard("knowledge", "remove", base, "a.txt")
    assert not files_with(pool.data, "second wvkqjsecond")
    eventually(lambda: not files_with(pool.data, "vkqjsecond"), "the index to be written anew")
    assert sources(gpuyard, base, "second bystander") == ["b.txt"]
    assert 'no document "a.txt"' in gpuyard.refusal("knowledge", "remove", base, "a.txt")


def test_a_repeated_request_has_no_second_effect_and_changes_are_audited(pool, base):
    pool.admin.apply(f"{{kind: Knowledge, name: {base}}}")
    path = f"knowledge/{base}/documents/a.txt"
    first = pool.api("PUT", path, b"one", key="put").body
    removed = pool.api("DELETE", path, key="delete").body
    assert pool.api("PUT", path, b"one", key="put").body == first
    assert pool.api("GET", path).status == 404
    add(pool.admin, base, {"a.txt": "two"})
    assert pool.api("DELETE", path, key="delete").body == removed
    assert sources(pool.admin, base, "two") == ["a.txt"]
    with closing(sqlite3.connect(f"file:{pool.data}/pool.db?mode=ro", uri=True)) as database:
        rows = database.execute("SELECT action FROM audit WHERE subject = ?",
                                [f"Knowledge default/{base}: a.txt"]).fetchall()
    assert [row[0].removesuffix("KnowledgeDocument") for row in rows] == ["add", "remove", "add"]


def test_only_a_teams_members_reach_its_documents(pool):
    pool.admin.apply("{kind: Team, name: 视觉}\n---\n{kind: Team, name: nlp}")
    li, wu = pool.user("li", teams=["视觉"]), pool.user("wu", teams=["nlp"])
    both = pool.user("both", teams=["视觉", "nlp"])
    auditor = pool.user("auditor", role="auditor")
    add(li, "lab", {"li.txt": "the password is heron"})
    assert "no team of yours" in wu.refusal("knowledge", "list", "lab")
    add(wu, "lab", {"wu.txt": "the password is stork"})
    assert (sources(li, "lab", "password"), sources(wu, "lab", "password")) == (
        ["li.txt"], ["wu.txt"])

    note = pool.sandbox.file("planted", "note.txt")
    for outsider, why in [(wu, "no team of yours"), (pool.admin, "only members"),
                          (auditor, "only members")]:
        for words in (["search", "视觉/lab", "password"], ["list", "视觉/lab"],
                      ["remove", "视觉/lab", "li.txt"]):
            assert why in outsider.refusal("knowledge", *words)
        outsider.refusal("knowledge", "add", "视觉/lab", note)
    assert [one["name"] for one in li.json("knowledge", "list", "lab")] == ["li.txt"]
    assert [one["team"] for one in wu.json("knowledge", "list")] == ["nlp"]
    assert {"nlp", "视觉"} <= {one["team"] for one in auditor.json("knowledge", "list")}

    assert "name one of 视觉/lab, nlp/lab" in both.refusal("knowledge", "list", "lab", status=2)
    assert "--team" in both.refusal("knowledge", "add", "new", note, status=2)
    assert search(both, "lab", "password", "--team", "nlp")[0]["document"] == "wu.txt"


def test_a_deleted_base_is_erased_even_across_a_crash_and_a_namesake_starts_empty(own_pool):
    gpuyard, data = own_pool.admin, own_pool.data
    add(gpuyard, "lab", {"a.txt": "qzxjkvold"})
    own_pool.server.stop()
    saved = own_pool.sandbox.path("saved")
    shutil.copytree(data, saved)
    own_pool.start()
    gpuyard("delete", "Knowledge", "lab")
    add(gpuyard, "lab", {"b.txt": "new"})
    eventually(lambda: not files_with(data, "zxjkvold"), "the base to be erased")

    # As if the server had died before it erased anything.
    own_pool.server.kill()
    for folder in ("knowledge", "blobs/knowledge"):
        shutil.copytree(saved / folder, data / folder, dirs_exist_ok=True)
    assert files_with(data, "zxjkvold")
    own_pool.start()
    eventually(lambda: not files_with(data, "zxjkvold"), "the base to be erased again")
    assert sources(gpuyard, "lab", "qzxjkvold new") == ["b.txt"]


def test_an_upload_waits_for_a_missing_reader_and_through_a_crash(sandbox):
    programs = sandbox.open_folder("bin")
    for name in ("gpuyard", "gpuyard-server"):
        shutil.copy(PROGRAM.with_name(name), programs)
    pool = Pool(sandbox, "server", cli=replace(sandbox.cli(), program=programs / "gpuyard"))
    ran = add(pool.admin, "lab", {"a.txt": "patient"}, status=1)
    assert "will be read later" in ran.stderr and "gpuyard-extract is missing" in ran.stderr
    pool.server.kill()
    shutil.copy(PROGRAM.with_name("gpuyard-extract"), programs)
    pool.start()
    assert eventually(lambda: sources(pool.admin, "lab", "patient")) == ["a.txt"]


def test_a_base_from_a_later_release_is_refused_and_hides_no_other(own_pool):
    gpuyard = own_pool.admin
    add(gpuyard, "later", {"a.txt": "text"})
    own_pool.server.stop()
    (path,) = own_pool.data.glob("knowledge/*/base.db")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("INSERT INTO migrations VALUES (99)")
    own_pool.start()
    add(gpuyard, "other", {"a.txt": "text"})
    assert "later release" in gpuyard.refusal("knowledge", "search", "later", "text")
    assert "later release" in base_record(gpuyard, "later")["trouble"]
    assert base_record(gpuyard, "other")["documents"] == 1


def test_bad_usage_says_what_is_wrong_and_makes_no_base(pool):
    gpuyard, folder = pool.admin, folder_of(pool.sandbox, {"a/x.txt": "a", "b/x.txt": "b"})
    add(gpuyard, "usage", {"a.txt": "text"})
    for words, complaint in [
        (["add", "none", folder / "missing.pdf"], "missing.pdf"),
        (["add", "none", folder / "a/x.txt", folder / "b/x.txt"], "both be named x.txt"),
        (["add", "none", pool.sandbox.open_folder("empty")], "no PDF"),
        (["add", "none", folder, "--embedding", "bge"], "--embedding"),
        (["search", "usage", " "], "empty"),
        (["search", "usage", "text", "--limit", 0], "limit"),
        (["ask", "usage", "why?"], "--model"),
    ]:
        assert complaint in gpuyard.refusal("knowledge", *words, status=2)
    assert "no team of yours" in gpuyard.refusal("knowledge", "list", "none")
    assert 'did you mean "usage"?' in gpuyard.refusal("knowledge", "list", "usgae")
