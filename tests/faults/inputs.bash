# shellcheck shell=bash
# Writes the inputs of cases.txt into the current folder. They are tiny, since each is read
# thousands of times.
set -euo pipefail
samples=$CASES/../../samples

ctrbatch() { "$CTRBATCH" "$@" -q; }

# ROWS of label,user,site,price,tags, from row FIRST, with USERS different users.
table() {
    awk -v rows="$1" -v first="$2" -v users="$3" 'BEGIN {
        print "label,user,site,price,tags"
        for (i = first; i < first + rows; i++)
            printf "%d,%d,s%d,%d.5,%d|%d\n", i % 2, i * 7919 % users, i % users, i % 9, i % 3, i % 5
    }'
}

for name in clicks.csv criteo.tsv ctr-csv.txt ctr-svm.txt namespaces.vw features.libsvm; do
    head -n 5 "$samples/$name" >"$name"
done
printf 'click:%d a:1 a:2 b:0.5 c:word\n' 0 1 0 >slot.txt
printf '1 %d 2 0.5 1.5 2 7 8\n' 0 1 0 >multislot.txt
printf '%d 0:1:0.5 1:7:1 1:9:1\n' 0 1 0 >fields.ffm

mkdir logs
table 12 0 5 >logs/a.csv
table 7 12 5 >logs/b.csv
table 9 19 6 >logs/c.csv
cp logs/a.csv a.csv
table 12 5 9 >b.csv
cat a.csv b.csv >joined.csv
table 2500 0 1000 >long.csv
awk 'BEGIN { print "user,site"; for (i = 0; i < 5000; i++) printf "%.0f,s%d\n", i * 1000003, i }' >wide.csv
{ cat a.csv && echo 'x,1,s1,0.5,1' && echo '1,2' && tail -n 2 b.csv; } >bad.csv
printf 'label,note\n1,"two\nlines"\n0,"a ""b"""\n1,caf\xe9\n' >quoted.csv
awk 'BEGIN { for (i = 0; i < 10001; i++) print "0 a:1"; print "1 a:2 late:3" }' >late.txt
# Large enough for a census in parts, and for lists that grow in their fragment.
awk 'BEGIN { for (i = 0; i < 30000; i++) printf "%s %d:0.5%s", i % 5000 ? "" : "1", i, i % 5000 == 4999 ? "\n" : "" }' >long.libsvm
printf '%s\n' '1:2 qid:1 7:1 3:1' '0:1 qid:2 4:1' >ranked.libsvm
cp "$CASES/../fuzz/seeds/arrow/zstd" zstd.arrows
cp "$CASES/../fuzz/seeds/arrow/dictionary" dictionary.arrows
cp "$CASES/../fuzz/seeds/parquet/deltas" deltas.parquet
mkdir -p lake/hour=9 lake/hour=10
cp "$CASES/../fuzz/seeds/parquet/v1" lake/hour=9/a
cp "$CASES/../fuzz/seeds/parquet/v2" lake/hour=10/a
printf 'site,shop\ns1,a\ns2,b\n' >sites.csv
printf 'TAGS,price,site,user,label,extra\n1|2,0.5,s1,3,0,x\n' >other.csv
printf 'click:0 a:1\nclick:1 a:x a:2\nclick:z a:3\n' >bad-slot.txt
sed 's/,[^,]*$//; s/,s/,/' a.csv >numbers.csv

printf '../in/logs/%s.csv\n' a b c >list
printf '# A comment.\nlabel label\nuser id mod=7\nprice float clip=0: log1p\nsite,tags skip\n' >a.schema
printf 'multi_slot_desc {\n' >feed.proto
printf 'slots { name: "%s" type: "%s" is_dense: false is_used: true }\n' click uint64 x float a uint64 >>feed.proto
printf '}\n' >>feed.proto

for name in a b c; do
    gzip -n <"logs/$name.csv" >"$name.gz"
done
{ head -n 5 a.csv | gzip -n && tail -n +6 a.csv | gzip -n; } >members.gz
head -c 60 a.gz >cut.gz
xz -0 <a.csv >a.xz
{ head -n 5 a.csv | bzip2 -1 && tail -n +6 a.csv | bzip2 -1; } >a.bz2
lz4 <a.csv >a.lz4
zip -qr logs.zip logs
tar -b 1 -cf logs.tar logs/c.csv logs/a.csv logs/b.csv
gzip -n <logs.tar >logs.tgz
iconv -t UTF-16 <a.csv >utf16.csv
ctrbatch a.csv -b 5 -o bgzf.csv.gz
ctrbatch a.csv -b 5 --mod 7 -o a.arrow
ctrbatch a.csv -b 5 -c 'site text' -o a.arrows
ctrbatch a.csv -c 'site text' -o a.tfrecord
printf '{"click":%d,"u":{"id":7,"os":"\\u00e9"},"h":[1,null],"cart":[{"id":4},{}],"m":{"5":0.5}}\n' 0 1 >events.jsonl
if "$CTRBATCH" --version | grep -q 'zstd [0-9]'; then
    ctrbatch a.csv -b 5 -o a.csv.zst
fi

for name in a b; do
    ctrbatch fit $name.csv -c 'user,site,tags vocab' -c 'price zscore' -o fit-$name/
done
for slice in 0 1; do
    ctrbatch fit wide.csv --slice $slice/2 -c 'user,site vocab' -o fit-wide-$slice/
done
ctrbatch stats b.csv -o b.json
printf '%s\n' user,city,likes '0,Oslo,1|2' 1,Lima, '3,Oslo,|4' >users.csv
printf '%s\n' user,age 1,30 2,31 1,32 >twice.csv
awk 'BEGIN { print "label,user,ts"; for (i = 0; i < 3000; i++) print i % 2 ",1," i % 7 }' >heavy.csv
awk 'BEGIN { print "label,user"; for (i = 0; i < 48; i++) print i % 2 ",123456789" i % 7 }' | gzip -n >numbers.gz
