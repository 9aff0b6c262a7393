"""How each language inflects and abbreviates names. All words are `plain` keys."""

from typing import NamedTuple


class Wording(NamedTuple):
    endings: tuple[str, ...] = ()  # That make an adjective or an inhabitant of a place's name, or of its stem.
    irregular: tuple[tuple[str, str], ...] = ()  # A pattern for words that no ending explains, and the place's name.
    abbreviations: tuple[tuple[str, str], ...] = ()  # Of a word in a longer name.
    titles: str = ""  # A pattern for the words after which a single name is a surname.
    clips_places: bool = False  # As in "Calif." and "Ky.".


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def _pairs(text: str) -> tuple[tuple[str, str], ...]:
    """Read `left: right; left: right`."""
    parts = (pair.partition(":") for pair in text.split(";"))
    return tuple((left.strip(), right.strip()) for left, _, right in parts)


def wording_of(language: str) -> Wording:
    return _WORDINGS.get(language, Wording())


_WORDINGS = {
    "en": Wording(
        _words("n ns an ans ian ians i is ese nese lese ish er ers ite ites iot iots ine ic in ins s"),
        _pairs(
            """americans?|america|usa|united states of america: united states;
            british|britons?|(great )?britain: united kingdom; french: france; dutch|holland: netherlands;
            germans?: germany; swiss: switzerland; greeks?: greece; irish: ireland; scottish|scots?: scotland;
            welsh: wales; danish|danes?: denmark; finnish|finns?: finland; swedes: sweden; poles: poland;
            polish: poland; turkish|turks?: turkey; english: england; aussies?: australia; azeris?: azerbaijan;
            bosnians?|bosnia: bosnia and herzegovina; burkinabe: burkina faso; catalans?: catalonia;
            chechens?: chechnya; kosovars?: kosovo; lao|laotians?: laos; malagasy: madagascar;
            mozambicans?: mozambique; nigeriens?: niger; panamanians?: panama; salvadore?ans?: el salvador;
            somalis?: somalia; palestine|palestinians?: palestinian territory; palestinians?: palestine;
            spanish|spaniards?: spain; portuguese: portugal; norwegians?: norway; flemish: flanders;
            peruvians?: peru; filipinos?|philippine: philippines; afghans?: afghanistan; thais?: thailand;
            emiratis?: united arab emirates; czech republic: czechia; russian federation: russia;
            burma|burmese: myanmar"""
        ),
        _pairs("st: saint; ste: sainte; mt: mount; ft: fort; co: county; n: north; e: east; s: south; w: west"),
        titles=r"(mrs?|ms|dr|prof|sen|rep|gov)\.?|minister|premier|president|secretary|senator|governor|mayor|judge",
        clips_places=True,
    ),
    "nl": Wording(
        _words("se e s er ers ese ezen ees aanse aans anen aan iaanse ische isch iers ier naar naren enaar enaren"),
        _pairs(
            """britse?|britten: verenigd koninkrijk; franse|fransen|fransman: frankrijk; belgen|belg: belgie;
            russische?|russen: rusland; spaanse?|spanjaarden: spanje; poolse?: polen; zweedse?: zweden;
            deense?: denemarken; noorse?: noorwegen; griekse?|grieken: griekenland; turkse?|turken: turkije;
            vlaamse?|vlamingen: vlaanderen; waalse?|walen: wallonie; engelse|engelsen: engeland;
            marokkaanse?|marokkanen: marokko; iraakse?: irak; iraanse?: iran; afghaanse?|afghanen: afghanistan;
            hongaarse?: hongarije; roemeense?: roemenie; bulgaarse?: bulgarije; congolese|congolees: congo;
            mexicaanse?: mexico; koreaanse?: korea; palestijnse?|palestijnen: palestina; friese: friesland;
            zeeuwse?: zeeland; haagse?: den haag; usa|amerikaanse?|amerikanen|amerikaan: verenigde staten;
            chileense?|chilenen: chili; schotse?: schotland; ierse?: ierland; kroatische?: kroatie"""
        ),
        _pairs("st: sint; st: saint; n: noord; o: oost; z: zuid; w: west"),
        titles=r"heer|meneer|mijnheer|mevrouw|collega|kabinet|regering|amendement|motie|(dhr|mevr|mr|dr|prof)\.?"
        r"|\S*(ministers?|premier|president|secretaris|generaal|voorzitter|burgemeester|kamerlid|senator|leider)",
    ),
    "de": Wording(
        _words("er ern isch ische ischen ischer isches esische esischen anische anischen e en"),
        _pairs(
            """franzosische?[nrs]?|franzosen: frankreich; britische?[nrs]?|briten: grossbritannien;
            italienische?[nrs]?: italien; polnische?[nrs]?: polen; griechische?[nrs]?: griechenland"""
        ),
        _pairs("st: sankt"),
        titles=r"herrn?|frau|(dr|prof)\.?|\S*(minister|kanzler|präsident|bürgermeister)(in)?",
    ),
    "zh": Wording(
        irregular=_pairs(
            """中|中方|华: 中国; 美|美方: 美国; 俄|俄方: 俄罗斯; 日|日方: 日本; 英|英方: 英国; 法|法方: 法国;
            德|德方: 德国; 韩|韩方: 韩国; 朝|朝方: 朝鲜; 欧: 欧洲; 非: 非洲; 港: 香港; 京: 北京; 津: 天津"""
        )
    ),
}
