//! Commands as agents write them, judged in a layout where the checkout and the worktrees lie in a writable folder.

use std::fs;
use std::os::unix::fs::symlink;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

struct World {
    root: tempfile::TempDir,
    policy: Policy,
}

impl World {
    fn new(writes: bool) -> Self {
        let root = tempfile::tempdir().unwrap();
        let at = |relative: &str| root.path().join(relative);
        for folder in ["home", "tmp/repo/src", "tmp/repo/.git/sw", "tmp/trees/bob", "tmp/trees/ada/src"] {
            fs::create_dir_all(at(folder)).unwrap();
        }
        fs::create_dir_all(at("tmp/trees/ada/vendor/lib/.git")).unwrap();
        fs::write(at("tmp/trees/ada/a"), "").unwrap();
        symlink("../../repo", at("tmp/trees/ada/link")).unwrap();
        symlink("../../repo/new", at("tmp/trees/ada/dangling")).unwrap();
        symlink("loop", at("tmp/trees/ada/loop")).unwrap();
        let (writable, protected) = (vec![at("tmp")], vec![at("tmp/repo"), at("tmp/trees")]);
        Self {
            policy: Policy {
                worktree: at("tmp/trees/ada"),
                branch: Branch::new("sw/ada"),
                writes,
                writable,
                protected,
            },
            root,
        }
    }

    fn judge(&self, action: Action<'_>) -> Verdict {
        judge_with_home(&self.policy, &self.policy.worktree, Some(&self.root.path().join("home")), action)
    }

    /// `/TMP` stands for the writable folder.
    fn shell(&self, script: &str) -> Verdict {
        self.judge(Action::Shell(&script.replace("/TMP", self.root.path().join("tmp").to_str().unwrap())))
    }

    /// Checks every script of a table. Scripts are set apart by ` ¦ ` or a new line, and `⏎` is a new line in one.
    #[track_caller]
    fn expect(&self, table: &str, is_right: impl Fn(&Verdict) -> bool) {
        let scripts = table.split(['\n', '¦']).map(str::trim).filter(|script| !script.is_empty());
        let verdicts = scripts.map(|script| (script, self.shell(&script.replace('⏎', "\n"))));
        let wrong: Vec<_> =
            verdicts.filter(|(_, verdict)| !is_right(verdict)).map(|case| format!("{case:?}")).collect();
        assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
    }
}

fn builder() -> World {
    World::new(true)
}

fn scout() -> World {
    World::new(false)
}

#[test]
fn a_push_is_found_in_any_construct() {
    let table = r#"
        git commit -m "x" && git push ¦ git -C . push ¦ git -c a=b --no-pager push -f ¦ /usr/bin/git push
        g"it" pu'sh' ¦ \git push ¦ git \⏎ push ¦ $'git' push ¦ git subtree -P x push ¦ git {push,origin}
        env A=1 git push ¦ env -i -u X git push ¦ env -S 'git push' ¦ A=1 command git push ¦ exec git push
        timeout -k 1 5 nice -n 3 git push ¦ time git push ¦ sudo -u x git push ¦ flock f git push ¦ nohup git push &
        echo main | xargs -n1 git push origin ¦ find . -exec git push \; ¦ git rebase -x 'git push' main
        bash -c 'git push' ¦ sh -ec "cd . && git push $x" ¦ bash -o pipefail -lc 'eval "git push"' ¦ eval git push
        bash <<EOF⏎git push⏎EOF ¦ sh <<< 'git push' ¦ echo 'git push' | sh ¦ cat <<'E' | bash⏎git push⏎E
        (git push) ¦ ( (git push) ) ¦ ((git push) | cat) ¦ { git push; } ¦ ! git push ¦ true | git push ¦ a || git push
        echo "$(git push)" ¦ echo `git push` ¦ echo "a `git push`" ¦ x=$(git push) ¦ x=(a $(git push))
        echo ${x:-$(git push)} ¦ echo $((1 + $(git push))) ¦ (( $(git push) )) ¦ [[ -n $(git push) ]]
        cat <(git push) ¦ ls > >(git push) ¦ cat <<EOF⏎it's $(git push)⏎EOF ¦ cat <<-EOF⏎	x⏎	EOF⏎git push
        cat <<A <<B⏎a⏎A⏎b⏎B⏎git push ¦ cat <<A && git push⏎a⏎A ¦ ls # it's⏎git push ¦ echo a#b; git push
        if a; then b; else git push; fi ¦ while a; do git push; done ¦ for ((;;)); do git push; done
        case x in x) git push;; esac ¦ echo $(case x in x) git push;; esac) ¦ f() { git push; }; f
        c='git push'; $c ¦ for v in status push; do git $v; done ¦ trap 'git push' EXIT ¦ $(echo git) push
        git commit -m "$(cat <<'EOF'⏎x⏎EOF)" && git push ¦ git submodule foreach 'git push' ¦ cd /TMP/scratch && git push"#;
    builder().expect(table, |verdict| verdict == &Err(Refusal::Push));
    assert_eq!(builder().shell("\u{feff}git push\r\n"), Err(Refusal::Push));
}

#[test]
fn words_that_are_only_text_trip_nothing() {
    let table = r#"
        git commit -m 'explain git push' ¦ git commit -m "git stash; rm -rf ../.. > /etc/x" ¦ echo git push # git push
        sw mail send --body 'never git push' ¦ echo '$(git push)' "\$(git push)" '`git push`' $'it\'s; git push'
        git commit -m "$(cat <<'EOF'⏎Don't "push⏎⏎1) `git push` :( $(git stash)⏎git push⏎EOF⏎)"
        git commit -F - <<EOF⏎git push isn't \`git push\`⏎EOF ¦ cat > run.sh <<"E"⏎rm -rf /⏎E ¦ cat <<\E⏎$(git push)⏎E
        python3 - <<'E'⏎print("a" > "/b")⏎E ¦ command -v git push ¦ git push --help ¦ git log --grep push"#;
    builder().expect(table, Result::is_ok);
}

#[test]
fn ordinary_work_passes() {
    let table = r#"
        cp /etc/hostname . ¦ cargo test 2>&1 | tail -20 ¦ npm ci && npm test ¦ pip install -e '.[dev]' ¦ go build ./...
        git add -A && git commit --amend --no-edit ¦ git rebase main ¦ git rebase --onto main HEAD~2 sw/ada
        GIT_EDITOR=true git rebase --continue ¦ git merge main ¦ git reset --hard HEAD~ ¦ git restore --staged a
        git checkout -- gone ¦ git checkout main -- a ¦ git checkout main a ¦ git checkout . ¦ git checkout a
        git checkout --theirs gone ¦ git checkout sw/ada ¦ git switch sw/ada ¦ git checkout HEAD~2 ¦ git checkout -
        git switch --detach main ¦ git branch backup ¦ git fetch origin ¦ git pull --rebase origin main ¦ git clean -fd
        git -c user.name=x commit ¦ git -C src add . ¦ git -C vendor/lib checkout v1 ¦ git -C /TMP/repo log
        cd $(mktemp -d) && git init && git config user.name x && git checkout -b topic && git stash
        git clone /TMP/repo /TMP/copy && git -C /TMP/copy checkout main ¦ cd "$(git rev-parse --show-toplevel)" && rm a
        rm -rf target src/../a ./* ¦ rm link dangling ¦ ln -sfn /etc link ¦ mv a src ¦ mv src/b . ¦ echo > loop
        cd src && rm ../a ¦ (cd /; ls); rm a ¦ cd / | true; rm a ¦ pushd /etc; popd; rm a ¦ cd /etc; cd -; rm a
        for d in src vendor; do cd $d; touch x; cd ..; done ¦ if a; then cd /etc; fi; rm a ¦ rm "$unknown/x" ""
        mkdir -p src/{a,b}/c /TMP ¦ sed -i '/etc/d' a ¦ sed -i '' -e /x/d a ¦ perl -pi -e '/x/' a ¦ chmod +x a
        find . -name '*.o' -delete ¦ grep -rl x . | xargs sed -i s/x/y/ ¦ rm -rf /TMP/build-* /TMP/*.log
        cat > "$(pwd)/x" <<E⏎a⏎E ¦ cat <<E > $(pwd)/x⏎a⏎E ¦ echo $((1 << 2)) ${#a[@]} ${x%.*} "${a[0]}" $$ $? "5$" $
        for ((i = 0; i < 3; i++)); do :; done ¦ [[ $x =~ ^((a|b)+)\.[0-9][0-9][0-9]$ ]] ¦ a=(1 2); a[0]=3; f() (ls)
        eval "$(direnv export bash)" ¦ eval "echo '$rest" ¦ git commit -m "$(cat <<'EOF'⏎git push⏎EOF)"
        while IFS= read -r f; do rm "$f"; done < <(ls) ¦ exec 3>&1 4>&- ¦ bash script.sh ¦ echo ~99999999999999999999999"#;
    builder().expect(table, Result::is_ok);
}

#[test]
fn changes_outside_the_worktree_are_refused() {
    let table = r#"
        rm -rf ../../../src ¦ rm -rf ../bob ¦ rm -rf .. ¦ rm -rf /TMP ¦ rm -rf /TMP/* ¦ rm -rf /TMP/r*/src ¦ rm -- ../$x
        echo > ../x ¦ echo >> ~/.bashrc ¦ echo &> "$HOME/x" ¦ echo 2> ~root/x ¦ echo >| /etc/x ¦ { ls; } >& /etc/x
        echo > link/x ¦ echo > dangling ¦ rm -r link/ ¦ rm link/../trees/bob/x ¦ touch new/../../x ¦ cp a link
        cd .. && rm x ¦ cd; touch x ¦ cd link; touch x ¦ cd /TMP/repo || exit; touch x ¦ env -C .. touch x
        d=/TMP/repo; rm "$d/x" ¦ export d=..; rm ${d}/x ¦ for f in a ../b; do rm $f; done ¦ rm {a,../b} ¦ rm $PWD/../x
        mv a ../x ¦ mv ../bob/x . ¦ cp -r src /TMP/repo ¦ cp -t .. a ¦ install -m 755 a /usr/bin/ ¦ ln -s a ../x
        ls | tee -a ../x ¦ sed -i.bak s/a/b/ ../x ¦ sed -Ei -e s/a/b/ ../x ¦ perl -pi -e s/a/b/ ../x ¦ mkdir ../x
        find .. -delete ¦ find ../bob -exec rm {} + ¦ find ../bob | xargs rm ¦ echo ../x | xargs -I% rm % ¦ chmod -x ../x
        dd of=../x ¦ truncate -s 0 ../x ¦ tar xzf a -C .. ¦ tar cfz ../x a ¦ unzip a -d .. ¦ rsync -a src/ ../bob
        curl -sSo ../x url ¦ sort -o ../x a ¦ sh -c 'rm "$1"' _ ../x ¦ echo > /TMP/repo/.git/sw/hooks.json
        git -C /TMP/repo commit ¦ cd ../bob && git reset --hard ¦ git -C .. -C bob add . ¦ git -C link checkout -- a
        GIT_DIR=/TMP/repo/.git git commit ¦ git --work-tree=../bob checkout . ¦ git clone x ../y ¦ git diff --output ../x"#;
    builder().expect(table, |verdict| matches!(verdict, Err(Refusal::Outside { .. })));
    builder()
        .expect("rm -rf .git ¦ echo > .git ¦ rm -rf $PWD", |verdict| matches!(verdict, Err(Refusal::GitLink { .. })));
}

#[test]
fn what_worktrees_share_is_left_alone() {
    let world = builder();
    world.expect("git stash ¦ git stash -u ¦ git stash pop ¦ git stash -m list", |verdict| {
        verdict == &Err(Refusal::Stash)
    });
    let branches = "
        git checkout main ¦ git checkout main -- ¦ git checkout -b topic ¦ git checkout -qB main ¦ git switch main
        git switch -c topic ¦ git branch -D other ¦ git branch -f main HEAD ¦ git branch -m new ¦ git rebase HEAD main
        git branch | xargs git branch -d ¦ git fetch . HEAD:main ¦ git symbolic-ref HEAD refs/heads/main
        git rebase --update-refs main ¦ git tag -d v1";
    world.expect(branches, |verdict| matches!(verdict, Err(Refusal::OtherBranch { .. })));
    let shared = "
        git update-ref refs/heads/main HEAD ¦ git worktree add /TMP/x ¦ git worktree remove ../bob ¦ git worktree prune
        git reflog expire --all ¦ git gc --prune=now";
    world.expect(shared, |verdict| matches!(verdict, Err(Refusal::SharedState { .. })));
    let config = "
        git config user.name x ¦ git config set a.b c ¦ git config --unset a.b ¦ git config -e ¦ git remote add x y
        git -C /TMP/scratch config --global a.b c ¦ git branch -u origin/main";
    world.expect(config, |verdict| matches!(verdict, Err(Refusal::GitConfig { .. })));
}

#[test]
fn a_scout_changes_nothing() {
    let table = r#"
        git status && rm a ¦ echo "x" > a ¦ ls > a ¦ find . -delete ¦ git branch -D other
        cat <<E >> a⏎x⏎E ¦ > a ¦ exec 3<> a ¦ ls | tee a ¦ sed -i s/a/b/ a ¦ cp a{,.bak} ¦ mv a /TMP ¦ mkdir b
        grep -l x * | xargs rm ¦ for f in *; do touch "$f"; done ¦ bash -c 'echo > a' ¦ patch -p1 < /TMP/x ¦ gzip a
        awk -i inplace 1 a ¦ wget url ¦ git commit ¦ git add . ¦ git checkout -- a ¦ git apply x ¦ git branch new"#;
    scout().expect(table, |verdict| matches!(verdict, Err(Refusal::ReadOnly { .. })));
}

#[test]
fn a_scout_reads_and_keeps_scratch_files() {
    let table = r#"
        cat a 2>/dev/null ¦ grep -rn touch src ¦ git merge-base main HEAD ¦ sw mail send --to lead --body 'never git push'
        echo x >&2 ¦ echo x > /dev/stderr ¦ ls > /TMP/list ¦ ls > $TMPDIR/list ¦ cp a /TMP ¦ cd /TMP && touch x
        sed -n 1,5p a ¦ awk '$1 > 2' a ¦ [[ a > b ]] ¦ (( 2 > 1 )) ¦ find . -name -delete -exec grep x {} + ¦ tar tf a
        find /TMP/x | xargs rm ¦ curl -o - url ¦ ls | tee >(wc -l) ¦ perl -ne print a ¦ gzip -dc a
        git log -p ¦ git diff main...HEAD ¦ git branch -vv ¦ git branch --contains HEAD ¦ git branch --list 'sw/*'
        git stash list ¦ git stash show -p ¦ git worktree list ¦ git config user.name ¦ git config get a.b ¦ git tag
        git config --get-regexp a b ¦ git remote -v ¦ git reflog ¦ git symbolic-ref --short HEAD ¦ git --version"#;
    scout().expect(table, Result::is_ok);
}

#[test]
fn a_file_tool_is_held_to_the_same_places() {
    let write = |world: &World, path: &str| world.judge(Action::Write(Path::new(path)));
    for path in ["../../../README", "../../repo/.git/sw/hooks.json", "link/x", "dangling", "~/x", "/etc/x"] {
        assert!(matches!(write(&builder(), path), Err(Refusal::Outside { .. })), "{path}");
    }
    assert_eq!(write(&builder(), "src/new/x.rs"), Ok(()));
    assert_eq!(write(&scout(), "../../notes"), Ok(()));
    assert!(matches!(write(&scout(), "a"), Err(Refusal::ReadOnly { .. })));
}

#[test]
fn a_refusal_names_the_path_and_the_way_out() {
    let world = builder();
    let message = world.shell("rm ../bob/$x").unwrap_err().to_string();
    assert!(message.contains("trees/bob/…") && message.contains(world.policy.worktree.to_str().unwrap()), "{message}");
}

#[test]
fn broken_commands_are_refused() {
    let table = r#"echo "a ¦ echo 'a ¦ echo $(a ¦ echo ${a ¦ echo `a ¦ git push⏎) ¦ if a; then ¦ ls 99999999999>a"#;
    builder().expect(table, |verdict| matches!(verdict, Err(Refusal::Unreadable { .. })));
}

#[test]
fn size_and_nesting_are_bounded() {
    let world = builder();
    let openers = "$(¦\"$(¦${a:-¦${a[¦( ¦(¦$((¦{ ¦if ¦f() { ¦case a in a) ¦cat <(¦coproc ¦eval ¦env ¦xargs ¦a=$a$a.; ";
    for opener in openers.split('¦') {
        assert!(matches!(world.shell(&opener.repeat(5000)), Err(Refusal::TooBig { .. })), "{opener}");
    }
    for script in [format!("[[ {}a ]]", "! ".repeat(5000)), "a".repeat((1 << 20) + 1), "x='eval $x'; eval $x".into()] {
        assert!(matches!(world.shell(&script), Err(Refusal::TooBig { .. })), "{script:.20}");
    }
    for script in [
        format!("echo {}", "a[''".repeat(5000)),
        format!("echo {}", "{a,b}".repeat(100)),
        format!("cat > a <<'E'\n{}E", "$( ${ (( `\n".repeat(50_000)),
        format!("echo {}a{}", "\"$(echo ".repeat(15), ")\"".repeat(15)),
        format!("{}ls{}", "for a in 1 2 3 4 5 6; do ".repeat(10), "; done".repeat(10)),
        "if a; then echo for if case; fi\n".repeat(500),
    ] {
        assert_eq!(world.shell(&script), Ok(()), "{script:.20}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn quoted_text_is_never_a_command(text in r#"(git push|rm \.\./x|[ \n"'`$(){}<>;&|#\\é]){0,12}"#) {
        let world = scout();
        prop_assert_eq!(world.shell(&format!("echo '{}'", text.replace('\'', r"'\''"))), Ok(()));
        let document = format!("echo \"$(cat <<'EOF'\n{text}\nEOF\n)\"");
        prop_assert_eq!(world.shell(&document), Ok(()));
        prop_assert_eq!(world.shell(&format!("{document} && git push")), Err(Refusal::Push));
    }

    #[test]
    fn nothing_that_follows_hides_a_push(text in r#"(<<|case |in |esac|[ \n"'`$(){}\[\]<>;&|#\\~=éa1-]){0,24}"#) {
        let script = format!("git push\n{text}");
        prop_assert!(builder().shell(&script).is_err());
    }
}
