use proptest::prelude::*;

use super::Command;

fn hide(words: &[&str]) -> Vec<String> {
    Command::default().hide(&words.iter().map(|&word| word.into()).collect::<Vec<_>>())
}

/// In each line, words stand between spaces, `␣` is a space inside a word, and `«…»` is what must be hidden.
#[track_caller]
fn check(lines: &str) {
    let mut wrong = Vec::new();
    for line in lines.trim().lines() {
        let words = |text: String| text.trim().split(' ').map(|word| word.replace('␣', " ")).collect::<Vec<_>>();
        let parts = line.split(['«', '»']).enumerate();
        let expected = words(parts.map(|(index, part)| if index % 2 == 1 { "***" } else { part }).collect());
        let shown = Command::default().hide(&words(line.replace(['«', '»'], "")));
        wrong.extend((shown != expected).then(|| format!("{}\n  gave {shown:?}", line.trim())));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn values_for_the_environment_are_hidden() {
    check(
        "mpirun -x A=«b» -x lower=«b,c=d» -xB=«c» -x=C=«d» -x PATH -np 2 ./app n=3
        mpiexec -genv A «b» -env lower «c» -genv B=«c» --env C «d» -genv D «-e» -n 2 ./app
        mpirun env A=«b» -u C d=«e␣f» ./app N=3
        srun /usr/bin/env -i A=«b» ./app N=3
        env -S A=«b»␣c=«d»␣./app␣n=3
        srun --export=ALL,A=«b»,C=«d,e» --export A=«'b,c=d'»,E=«f» ./app
        mpiexec --env=A=«b» apptainer exec --env A=«b»,C=«d» image ./app
        docker run -e A=«b» image
        jsrun -E A=«b» ./app
        qsub -v A=«b»,C=«d» job
        mpirun --mca mca_base_env_list A=«b»;OMP_NUM_THREADS=4;C=«d» ./app
        mpirun --mca mca_base_env_list OMP_NUM_THREADS=«4+C=d» ./app
        env OMPI_MCA_mca_base_env_list=A=«b»;C=«d» mpirun ./app
        mpirun --mca orte_fork_agent env␣A=«b» ./app
        mpirun --prepend-env PATH[:] «/x» ./app
        mpirun_rsh -np 2 east west A=«b» ./app n=3
        mpiexec -genv=A «b» ./app
        env odd␣name=«b» 1A=«c» ./app
        sudo -u ann A=«b» ./app n=3
        ssh -p 22 host A=«b» ./app",
    );
}

#[test]
fn assignments_in_scripts_are_hidden() {
    check(
        r#"sh -c A=«b»␣c=«"d␣e"»␣./app␣n=3;␣B=«$(cat␣"a␣b")»␣./app␣&&␣export␣C=«'x␣y'»␣D=«z»
        bash -lc if␣true;␣then␣A=«b»␣./app;␣fi name N=3
        bash -e -c -- A=«b»;./app
        bash -c A=«${B:-c␣d}»␣E+=«f\␣g»␣./app␣--password␣«"a␣b"»␣--steps␣3
        bash -c mpirun␣-x␣A=«b»␣sh␣-c␣'C=«d»␣./app␣n=3'
        bash -c 2>log␣A=«b»␣./app;␣B[1]=«c»
        csh -c setenv␣A␣«b»;␣./app
        ssh host cd␣run␣&&␣A=«b»␣./app
        ssh host A=«b»␣./app
        sbatch --wrap=A=«b»␣srun␣./app
        sh -c echo␣$(curl␣--token␣«x»)"#,
    );
    assert_eq!(hide(&["sh", "-c", "A=b \\\n C=d ./app\nE=f"])[2], "A=*** \\\n C=*** ./app\nE=***");
    assert_eq!(hide(&["sh", "-c", "# it's\n# A=b\nC='d e' ./app"])[2], "# it's\n# A=***\nC=*** ./app");
    assert!(hide(&["sh", "-c", "cat <<E\nnow it's\nE\nA=b ./app"])[2].contains("A=*** ./app"));
}

#[test]
fn known_settings_stay_unless_named_like_a_secret() {
    check(
        "mpirun -x OMP_NUM_THREADS=4 -x KMP_AFFINITY=verbose,granularity=fine -x OMPI_MCA_btl=self,vader ./app
        mpiexec -genv I_MPI_PIN 1 -genv I_MPI_LICENSE_KEY «k» -genv UCX_TLS=rc,sm ./app
        srun --export=ALL,UCX_TLS=rc,sm,A=«b» ./app
        mpirun -x OMPI_COLOUR=«red» -x OMPI_MCA_x_token=«t» -x OMP_HOME=ftp://«a:b»@host ./app",
    );
}

#[test]
fn options_and_keys_named_like_secrets_are_hidden() {
    check(
        r#"./app --password «p» --api-key=«a,b=c» -token «-9xZ» --dbPassword «a␣b» --secretkey «k» --steps 3
        ./app db.token=«t» PGPASSWORD=«p» -Dauth.secret=«s» --set db.token «t» --option=key=«k» password «p»
        lmp -var token «a» «b» -v api_key_2 «k» -var steps 10 -in in.melt
        ./app ++token «t» /token:«t» --user ann:«p» --db-pass «p»
        ./app --dbpass «p» --adminpass=«p» --DBPass «p» --mysqlpwd «p» --awskey «k» --HMACKey «k»
        mpirun --mca plm_key_id «k» ./app
        ./app n=1,token=«a,b»,m=2 Server=h;Pwd=«p»;Port=1
        ./app {"n":1,"token":"«a\"b,c»","db":{"apiKey":␣«12»,"m":2},"secrets":«{"a":["}"]}»,"o":3}
        ./app --config={'password':␣'«a␣b»'}
        ./app -H Authorization:␣«Bearer␣t»
        ./app postgres://«ann:p@s/s»@host:1/db https://«t»@host/a@b https://host/?n=1&access_token=«t»&m=2
        python -c n␣=␣3;␣token␣=␣'«t»';␣run(n)"#,
    );
}

#[test]
fn ordinary_arguments_stay() {
    check(
        r#"mpirun -np 4 -x TOKEN ./app N=100 nx=64 --size=3 -x 5 -xmax=3 -e 1e-6 -v n=3 : -np 1 ./other
        mpiexec -genvlist TOKEN ./app --env prod --steps 3
        srun --export=ALL,TOKEN --export TOKEN ./app --use-token --verbose --no-auth in.dat
        ./app --tokenizer bpe --max-tokens 512 --keyframes 3 --monkey 1 --bypass on --author ann --passes=2 --pw-cutoff 30
        lmp -in key.lmp out.dat -var seed 1 /data/keys:/mnt https://host/a@b ann@host:dir
        ./app nx=10␣ny=20 it's␣a␣"title" {"steps":␣3}
        bash job.sh nx=10␣ny=20
        python -c n=3;␣run(n)
        sh -c ./app␣"n=3"␣>␣'my␣log'␣2>&1"#,
    );
}

proptest! {
    #[test]
    fn any_words_are_taken(words in prop::collection::vec(r#"(sh|-c|env|-x|token|é|://|\$\(|[ -/:-@\[-`{-~a\n]){0,12}"#, 0..6)) {
        prop_assert_eq!(Command::default().hide(&words).len(), words.len());
    }

    #[test]
    fn no_part_of_a_value_shows(value in "Z[ -~]{0,12}Z") {
        let quoted = format!("'{}'", value.replace('\'', r"'\''"));
        let json = format!(r#"{{"n": 1, "token": {value:?}}}"#);
        for words in [
            ["mpirun", "-x", &format!("A={value}")],
            ["-genv", "A", &value],
            ["env", &format!("A={value}"), "./app"],
            ["./app", "--password", &value],
            ["./app", "-n", &format!("--password={value}")],
            ["./app", "-n", &json],
            ["sh", "-c", &format!("A={quoted} ./app --key {quoted}")],
        ] {
            prop_assert!(!hide(&words).concat().contains('Z'), "{:?}", hide(&words));
        }
    }
}
